#include "core/graph/ops/window.h"

#include "core/base/checked.h"
#include "core/base/error.h"

namespace oarlock::op {
namespace {

// Keeps products of two window attributes far inside int64, and each inside an int.
constexpr int64_t kLargestAttribute = int64_t{1} << 30;

void check_attribute(const Dims& values, int rank, int64_t least, std::string_view what) {
  const bool in_range = std::all_of(values.begin(), values.end(),
                                    [&](int64_t value) { return value >= least && value <= kLargestAttribute; });
  if (values.rank() != rank || !in_range) {
    fail(ErrorCode::kInvalidArgument, "the ", what, " must be ", rank, " numbers from ", least, " to ",
         kLargestAttribute, ", not ", values);
  }
}

}  // namespace

Window Window::dense(const Dims& kernel) {
  const Dims ones = Dims::filled(kernel.rank(), 1);
  const Dims zeros = Dims::filled(kernel.rank(), 0);
  return {kernel, ones, ones, zeros, zeros};
}

void check(const Window& window, int rank) {
  check_attribute(window.kernel, rank, 1, "kernel size");
  check_attribute(window.strides, rank, 1, "strides");
  check_attribute(window.dilations, rank, 1, "dilations");
  if (window.padding != Padding::kExplicit) return;
  check_attribute(window.pads_begin, rank, 0, "leading pads");
  check_attribute(window.pads_end, rank, 0, "trailing pads");
}

Placement place(const Window& window, const Dims& input) {
  const int rank = input.rank();
  check(window, rank);
  const bool is_explicit = window.padding == Padding::kExplicit;
  const Dims zeros = Dims::filled(rank, 0);
  Placement result{is_explicit ? window.pads_begin : zeros, is_explicit ? window.pads_end : zeros, input};
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t size = input[axis];
    if (size == kUnknownDim) continue;
    const int64_t stride = window.strides[axis];
    int64_t& begin = result.pads_begin[axis];
    int64_t& output = result.output[axis];
    if (!is_explicit) {
      output = checked_add(size, stride - 1) / stride;
      const int64_t total = std::max<int64_t>(0, (output - 1) * stride - size + window.extent(axis));
      begin = window.padding == Padding::kSameUpper ? total / 2 : total - total / 2;
      result.pads_end[axis] = total - begin;
      continue;
    }
    const bool is_lone = checked_add(size, begin + result.pads_end[axis]) < window.extent(axis);
    const bool rounds_down =
        window.rounding == Rounding::kFloor || (window.rounding == Rounding::kTowardZero && !is_lone);
    const int64_t overhang = rounds_down ? 0 : stride - 1;
    const int64_t travel = checked_add(size, begin + result.pads_end[axis] + overhang) - window.extent(axis);
    if (travel < 0) {
      fail(ErrorCode::kInvalidArgument, "an input of spatial size ", input, " is too small for a window of ",
           window.kernel);
    }
    output = travel / stride + 1;
    if (window.rounding == Rounding::kCeilInside && (output - 1) * stride >= size + begin) --output;
  }
  return result;
}

}  // namespace oarlock::op
