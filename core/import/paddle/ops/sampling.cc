// Operators that read images at computed positions, or regroup their pixels.
#include <array>

#include "core/graph/patches.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

void grid_sampler(Call& call) {
  const bool aligned = call.flag("align_corners", true);
  const std::array borders = {op::Border::kZeros, op::Border::kEdge,
                              aligned ? op::Border::kReflect : op::Border::kSymmetric};
  const op::GridSample sample{
      call.choice("mode", {"bilinear", "nearest"}) == 0 ? op::Interpolation::kLinear : op::Interpolation::kNearest,
      borders[call.choice("padding_mode", {"zeros", "border", "reflection"})]};
  call.set_output("Output", sample_grid(sample, call.term("X"), call.term("Grid"), aligned));
}

void deformable_conv(Call& call) {
  call.ignore({"im2col_step"});
  const Term filter = call.term("Filter");
  const op::Window window = read_window(call, {filter.static_size(2), filter.static_size(3)});
  op::check(window, 2);
  call.set_output("Output",
                  deformable_convolution(call.term("Input"), filter, call.term("Offset"), call.optional_term("Mask"),
                                         window, call.integer("groups", 1), call.integer("deformable_groups", 1)));
}

// [N, C x kernel, windows]. Unlike a convolution's, the pads are the two starts and then the two ends.
Term patches_of(Call& call, std::string_view kernel) {
  op::Window window = op::Window::dense(call.dims(kernel));
  if (const Dims strides = call.dims("strides"); !strides.empty()) window.strides = strides;
  if (const Dims dilations = call.dims("dilations"); !dilations.empty()) window.dilations = dilations;
  op::check(window, 2);
  const Dims pads = call.dims("paddings");
  Call::require(pads.rank() == 4, "it must have four paddings");
  const Term x = call.term("X").pad(2, pads[0], pads[2]).pad(3, pads[1], pads[3]);
  const Term windows = (x.sizes(2) - x.ints({window.extent(0), window.extent(1)})) / x.ints(window.strides.span()) + 1;
  const auto coordinates = [&](int axis) {
    return window_coordinates(window, x.ints(window.kernel.span()), windows, axis);
  };
  const Term positions = (coordinates(0) * x.size(3) + coordinates(1)).reshape({window.kernel.count(), -1});
  return x.reshape({0, 0, -1}).gather(positions, 2).reshape(x.ints({x.size(0), -1, positions.size(1)}));
}

void unfold(Call& call) { call.set_output("Y", patches_of(call, "kernel_sizes")); }

void image_to_sequence(Call& call) {
  call.ignore({"out_stride"});
  const Term patches = patches_of(call, "kernels");
  const Term rows = patches.transpose({0, 2, 1}).reshape(patches.ints({-1, patches.size(1)}));
  call.set_sequences("Out", {rows, {count_to(patches.size(0) + 1) * patches.size(2)}});
}

void pixel_shuffle(Call& call) {
  const bool is_last = is_channels_last(call, "data_format");
  const int64_t factor = call.integer("upscale_factor", 1);
  const Term x = is_last ? call.term("X") : call.term("X").channels_last(4);
  const Term blocks = x.reshape({0, 0, 0, -1, factor, factor}).transpose({0, 1, 4, 2, 5, 3});
  const Term y = blocks.reshape(x.ints({x.size(0), x.sizes(1, 3) * factor, blocks.size(5)}));
  call.set_output("Out", is_last ? y : y.channels_first(4));
}

constexpr Conversion kConversions[] = {
    {"grid_sampler", grid_sampler},          {"deformable_conv", deformable_conv},
    {"deformable_conv_v1", deformable_conv}, {"unfold", unfold},
    {"im2sequence", image_to_sequence},      {"pixel_shuffle", pixel_shuffle},
};

}  // namespace

std::span<const Conversion> sampling_conversions() { return kConversions; }

}  // namespace oarlock::paddle
