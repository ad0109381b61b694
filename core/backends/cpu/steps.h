// Shorthands for operators that need no class of their own.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "core/backends/cpu/work.h"
#include "core/runtime/kernel.h"

namespace oarlock::cpu {

// A kernel for an operator that has no weights to pack.
using PlanFunction = std::unique_ptr<Step> (*)(const StepRequest& request);
std::unique_ptr<Kernel> make_plain_kernel(PlanFunction plan);

// A step made of `items` independent pieces of work, which threads divide among them.
struct Loop {
  // `scratch` is the calling thread's own.
  using Body = std::function<void(const StepContext& context, Range items, std::byte* scratch)>;

  size_t items = 1;
  double flops = 0;
  double moved = 0;  // Elements read or written.
  size_t scratch_bytes = 0;
  ValueId overwritable = kNoValue;  // See Step::may_overwrite.
};
std::unique_ptr<Step> make_loop_step(const Loop& loop, int threads, Loop::Body body);

inline size_t size_at(const Shape& shape, int axis) { return static_cast<size_t>(shape[axis]); }
inline size_t size_between(const Shape& shape, int first, int last) {
  return static_cast<size_t>(shape.count(first, last));
}

// Operators that only move elements take them as this many floats, if that is not 0.
inline size_t floats_per_element(DType dtype) { return size_of(dtype) / sizeof(float); }

// Whether the node's first input and first output are float32.
bool is_float32(const Node& node, const Graph& graph);

}  // namespace oarlock::cpu
