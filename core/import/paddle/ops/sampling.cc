// Operators that read images at computed positions, or regroup their pixels.
#include <array>

#include "core/graph/ops/indexing.h"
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

void affine_grid(Call& call) {
  const Term theta = call.term("Theta");
  const Term shape = call.wrap(call.integer_tensor("output_shape", {"OutputShape"}));
  if (shape.static_count() != 4) Call::unsupported("a grid that is not of two axes");
  const bool aligned = call.flag("align_corners", true);
  const auto along = [&](int64_t axis) {
    const Term size = shape.at(axis).cast(theta.dtype());
    const Term doubled = count_to(shape.at(axis)).cast(theta.dtype()) * 2;
    return ((aligned ? doubled / larger(size - 1, 1) : (doubled + 1) / size) - 1).unsqueeze({1});
  };
  const auto column = [&](int64_t index) { return theta.at(index, 2).unsqueeze({1, 2}); };
  call.set_output("Output", along(3) * column(0) + along(2).unsqueeze({1}) * column(1) + column(2));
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

void pixel_unshuffle(Call& call) {
  const bool is_last = is_channels_last(call, "data_format");
  const int64_t factor = call.integer("downscale_factor", 1);
  Call::require(factor > 0, "its factor must be positive");
  const Term x = is_last ? call.term("X") : call.term("X").channels_last(4);
  const Term blocks = x.reshape(x.ints({x.size(0), x.size(1) / factor, factor, x.size(2) / factor, factor, x.size(3)}));
  const Term y = blocks.transpose({0, 1, 3, 5, 2, 4}).reshape({0, 0, 0, -1});
  call.set_output("Out", is_last ? y : y.channels_first(4));
}

// Puts each maximum back where pooling found it.
void unpool(Call& call) {
  call.ignore({"ksize", "strides", "paddings", "unpooling_type"});
  if (is_channels_last(call, "data_format")) Call::unsupported("channels last");
  const Term x = call.term("X");
  const Term size = call.wrap(call.integer_tensor("output_size", {}));
  if (size.static_count() != 2) Call::unsupported("an output of no stated size");
  const Term zeros = x.scalar(0).expand(x.ints({x.sizes(0, 2), size.at(0) * size.at(1)}));
  const Term y = zeros.apply(op::ScatterElements{2}, {call.term("Indices").reshape({0, 0, -1}), x.reshape({0, 0, -1})});
  call.set_output("Out", y.reshape(x.ints({x.sizes(0, 2), size})));
}

// Some channels come from the frame before, and as many from the frame after.
void temporal_shift(Call& call) {
  const bool is_last = is_channels_last(call, "data_format");
  const Term x = is_last ? call.term("X") : call.term("X").channels_last(4);
  const Term clips = x.reshape(x.ints({-1, call.integer("seg_num", 1), x.sizes(1)}));
  const Term share = x.size(3).cast(DType::kFloat32) * call.real("shift_ratio", 0.25);
  const Term first = share.cast(DType::kInt64);
  const Term second = (share * 2).cast(DType::kInt64);
  const Term earlier = clips.slice(4, 0, first).pad(1, 1, 0).slice(1, 0, -1);
  const Term later = clips.slice(4, first, second).pad(1, 0, 1).slice(1, 1, INT64_MAX);
  const Term y = join({earlier, later, clips.slice(4, second, INT64_MAX)}, 4).reshape(x.shape());
  call.set_output("Out", is_last ? y : y.channels_first(4));
}

constexpr Conversion kConversions[] = {
    {"affine_grid", affine_grid},
    {"pixel_unshuffle", pixel_unshuffle},
    {"unpool", unpool},
    {"temporal_shift", temporal_shift},
    {"grid_sampler", grid_sampler},
    {"deformable_conv", deformable_conv},
    {"deformable_conv_v1", deformable_conv},
    {"unfold", unfold},
    {"im2sequence", image_to_sequence},
    {"pixel_shuffle", pixel_shuffle},
};

}  // namespace

std::span<const Conversion> sampling_conversions() { return kConversions; }

}  // namespace oarlock::paddle
