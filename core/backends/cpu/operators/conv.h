// The ways of running a convolution, among which conv.cc chooses.
#pragma once

#include "core/backends/cpu/matrix.h"
#include "core/backends/cpu/operators/image_window.h"
#include "core/backends/cpu/operators/product.h"

namespace oarlock::cpu {

// A Conv that reads a channels-first input, as the first one of most models is given it. Only this back end has it.
struct PlanarConv {
  static constexpr std::string_view kName = "PlanarConv";
  static constexpr bool kIsPerImage = true;
  op::Conv conv;
  void infer(Inference& inference) const;
};

std::unique_ptr<ProductKernel> make_depthwise(const op::Conv& conv, const ConstantWeights& constants);

// Each of `matrices` is one group's weights, with a row for each tap and, within that, each input channel.
// For a planar input they may have more channels than it has, which are read as zeros.
std::unique_ptr<Stage> make_direct_conv(const ProductRequest& request, const ImageWindow& window,
                                        const PackedMatrices& matrices, size_t groups, bool is_planar);
// The same for one group. Each tap's channels are padded to whole words.
std::unique_ptr<Stage> make_direct_conv(const ProductRequest& request, const ImageWindow& window,
                                        const NarrowMatrix& matrix, bool is_planar);

// For one group, with finite weights. `bias` is optional.
bool is_tap_conv_faster(const ImageWindow& window);
std::unique_ptr<Stage> make_tap_conv(const ProductRequest& request, const ImageWindow& window,
                                     const PackedMatrices& matrix, const Tensor& bias);

// For a planar input. The weights are undefined if this is no quicker than a direct convolution.
Tensor stem_weights(const op::Window& window, const ConstantWeights& constants);
std::unique_ptr<Stage> make_stem_conv(const ProductRequest& request, const ImageWindow& window, const Tensor& weights);

struct WinogradWeights {
  // From the matrix of a direct convolution.
  WinogradWeights(const PackedMatrices& direct, const Tensor& channel_bias);

  PackedMatrices points;
  Tensor bias;  // Padded to whole vectors.
};
// Than a direct convolution whose arithmetic is `direct_speed` times as quick as float32.
bool is_winograd_faster(const ImageWindow& window, double direct_speed = 1);
std::unique_ptr<Stage> make_winograd_conv(const ProductRequest& request, const ImageWindow& window,
                                          const WinogradWeights& weights);

}  // namespace oarlock::cpu
