// ArgExtreme and TopK.
#include "core/backends/cpu/kernels/search.h"

#include <algorithm>
#include <functional>

#include "core/backends/cpu/operators/middle.h"
#include "core/backends/cpu/operators/operators.h"

namespace oarlock::cpu {
namespace {

std::unique_ptr<Step> plan_arg_extreme(const StepRequest& request) {
  const op::ArgExtreme search = *request.node.op.as<op::ArgExtreme>();
  const Middle middle = Middle::around(request.input_shape(0), search.axis);
  if (middle.length > INT32_MAX) return nullptr;
  return make_loop_step(
      {.items = middle.items(), .flops = middle.size(), .moved = middle.size()}, request.threads,
      [=, &node = request.node, &kernels = search_kernels()](const StepContext& context, Range items, std::byte*) {
        const InRows rows{context.data(node.inputs[0]), middle.inner == 1 ? middle.length : middle.inner};
        auto* positions = context.data<int64_t>(node.outputs[0]);
        if (middle.inner == 1) {
          return kernels.best_of_rows(search, rows.from(items.begin), positions + items.begin, items.size(),
                                      middle.length);
        }
        middle.for_each_columns(items, [&](size_t outer, Range columns) {
          kernels.best_of_columns(search, rows.from(outer * middle.length, columns.begin),
                                  positions + outer * middle.inner + columns.begin, middle.length, columns.size());
        });
      });
}

// Leaves the best k of a row, in order, at the start of `best`, which has room for the row and one more.
void find_top(bool largest, const float* row, size_t length, size_t k, Ranked* best) {
  // Each round reads as much again as all before it, so of a shuffled row it finds about k that beat the k-th so far.
  constexpr size_t kFirstRound = 16;
  Range round{0, std::min(length, std::max(2 * k, kFirstRound))};
  for (; round.size() > 0; round = {round.end, std::min(length, 2 * round.end)}) {
    const bool is_first = round.begin == 0;
    Ranked* end =
        search_kernels().collect(largest, row, round, is_first ? nullptr : best + k - 1, is_first ? best : best + k);
    if (is_first || end != best + k) std::nth_element(best, best + k - 1, end, std::greater());
  }
  std::sort(best, best + k, std::greater());
}

std::unique_ptr<Step> plan_top_k(const StepRequest& request) {
  const op::TopK top = *request.node.op.as<op::TopK>();
  const Middle middle = Middle::around(request.input_shape(0), top.axis);
  if (middle.inner > 1 || middle.length > INT32_MAX / 2) return nullptr;
  const size_t k = Middle::around(request.output_shape(), top.axis).length;
  const Loop loop{.items = middle.outer,
                  .moved = 4 * middle.size(),
                  .scratch_bytes = round_up(checked_product(middle.length + 1, sizeof(Ranked)), kAlignment)};
  return make_loop_step(loop, request.threads,
                        [=, &node = request.node](const StepContext& context, Range rows, std::byte* scratch) {
                          auto* best = reinterpret_cast<Ranked*>(scratch);
                          float* values = context.data(node.outputs[0]);
                          auto* positions = context.data<int64_t>(node.outputs.size() > 1 ? node.outputs[1] : kNoValue);
                          for (size_t row = rows.begin; row < rows.end && !context.workers.cancelled(); ++row) {
                            const float* from = context.data(node.inputs[0]) + row * middle.length;
                            find_top(top.largest, from, middle.length, k, best);
                            for (size_t i = 0; i < k; ++i) {
                              values[row * k + i] = from[position_of(best[i])];
                              if (positions != nullptr) positions[row * k + i] = position_of(best[i]);
                            }
                          }
                        });
}

}  // namespace

std::unique_ptr<Kernel> make_arg_extreme(const Node& node, const Graph& graph) {
  return graph.values[node.inputs[0]].type.dtype == DType::kFloat32 ? make_plain_kernel(plan_arg_extreme) : nullptr;
}

std::unique_ptr<Kernel> make_top_k(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan_top_k) : nullptr;
}

}  // namespace oarlock::cpu
