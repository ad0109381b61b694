// Operators that move or relabel elements of any type. Shapes, axes and bounds that arrive as inputs are
// one-dimensional int32 or int64 tensors, and axes may be negative.
#pragma once

#include "core/base/tensor.h"
#include "core/graph/op.h"

namespace oarlock::op {

// Input: x. Output: its shape, as int64.
struct ShapeOf {
  static constexpr std::string_view kName = "ShapeOf";
  void infer(Inference& inference) const;
};

// Inputs: x, shape. One entry may be -1.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static constexpr bool kIsView = true;
  bool zero_copies_axis = true;  // Whether a 0 stands for x's axis at that position.
  void infer(Inference& inference) const;
};

// Inputs: x, axes. Omitted axes mean every axis of size 1.
struct Squeeze {
  static constexpr std::string_view kName = "Squeeze";
  static constexpr bool kIsView = true;
  bool keep_larger = false;  // Whether a listed axis that is not 1 stays, instead of being an error.
  void infer(Inference& inference) const;
};

// Inputs: x, axes (positions in the output).
struct Unsqueeze {
  static constexpr std::string_view kName = "Unsqueeze";
  static constexpr bool kIsView = true;
  void infer(Inference& inference) const;
};

// Input: x. Output axis i is input axis permutation[i]; an empty permutation reverses the axes.
struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  Dims permutation;
  void infer(Inference& inference) const;
};

// Inputs: one or more tensors.
struct Concat {
  static constexpr std::string_view kName = "Concat";
  int64_t axis = 0;
  void infer(Inference& inference) const;
};

// Inputs: x, sizes (one for each output). With sizes omitted the parts are equal, the last perhaps smaller.
struct Split {
  static constexpr std::string_view kName = "Split";
  int64_t axis = 0;
  void infer(Inference& inference) const;
};

// Inputs: x, starts, ends, and optionally axes and steps. Bounds wrap and clamp as in numpy.
struct Slice {
  static constexpr std::string_view kName = "Slice";

  // The first index, the step and the number of elements taken, for every axis of x.
  struct Ranges {
    Dims starts;
    Dims steps;
    Shape shape;
  };
  static Ranges ranges(const Shape& input, const Tensor& starts, const Tensor& ends, const Tensor* axes,
                       const Tensor* steps);
  void infer(Inference& inference) const;
};

// Inputs: x, indices (negative ones count from the end). Like numpy's take.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  int64_t axis = 0;
  void infer(Inference& inference) const;
};

// Inputs: x, shape. The two broadcast against each other.
struct Expand {
  static constexpr std::string_view kName = "Expand";
  void infer(Inference& inference) const;
};

enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap };

// One axis of a Pad. Cropping comes first: what is cut off is not reflected or wrapped around.
struct PaddedAxis {
  PadMode mode;
  int64_t before;  // Output positions that are added at the start.
  int64_t first;   // The first input position that is kept.
  int64_t kept;

  // The input position that an output position reads, or -1 for the fill value.
  int64_t source(int64_t position) const;
};

// Inputs: x, pads (every axis's start, then every axis's end; negative ones crop), and optionally the fill value.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  PadMode mode = PadMode::kConstant;

  PaddedAxis along(const Shape& shape, const Tensor& pads, int axis) const;
  void infer(Inference& inference) const;
};

}  // namespace oarlock::op
