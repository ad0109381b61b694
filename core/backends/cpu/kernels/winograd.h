// The transforms of Winograd's F(4x4, 3x3), which turns a 3x3 convolution into 36 small matrix products with a
// quarter of the multiplications. A transformed tile is 36 rows of channels.
#pragma once

#include <array>

#include "core/backends/cpu/isa.h"
#include "core/backends/cpu/kernels/rows.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock::cpu {

constexpr size_t kWinogradTile = 4;
constexpr size_t kWinogradPatch = 6;
constexpr size_t kWinogradPoints = kWinogradPatch * kWinogradPatch;

// The patches of a run of tiles. A row outside the image is zeros with a stride of 0.
struct WinogradSource {
  std::array<InRows, kWinogradPatch> rows;
  const float* zeros;
  size_t left;  // The first patch's first column. In the padding, it has wrapped around.
  size_t width;
};

// Where the results of a run of tiles go: its top left pixel, and how much of it lies in the image.
struct WinogradTarget {
  OutRows output;
  size_t output_row_stride;
  InRows residual;  // Optional.
  size_t residual_row_stride;
  size_t height;
  size_t width;
  const float* bias;
  op::Unary activation;
};

struct WinogradKernels {
  // From 9 rows, one for each tap.
  void (*transform_weights)(InRows taps, OutRows points, size_t count);
  // In these two, each row of `points` has the tiles one after another, their channels padded to whole vectors. So is
  // the bias.
  void (*transform_input)(const WinogradSource& source, size_t tiles, OutRows points, size_t channels);
  void (*transform_output)(InRows points, const WinogradTarget& target, size_t channels);
};

OARLOCK_DECLARE_FOR_EACH_ISA(extern const WinogradKernels kWinograd;)
inline const WinogradKernels& winograd_kernels() { return OARLOCK_DISPATCH(kWinograd); }

}  // namespace oarlock::cpu
