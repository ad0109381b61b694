#include <array>
#include <limits>

#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

using op::ReduceKind;
using op::UnaryKind;

class Reducer {
 public:
  explicit Reducer(SourceNode& node) : axes_(node.ints_or_input("axes", 1)), keep_dims_(node.flag("keepdims", true)) {
    const Term x = node.input(0);
    if (node.flag("noop_with_empty_axes")) {
      if (!axes_) axes_ = x.ints({});
    } else if (axes_ && axes_.static_count() == 0) {
      axes_ = {};
    } else if (axes_ && axes_.static_count() == kUnknownDim) {
      axes_ = x.ints({axes_, count_to(where(equal(axes_.count(), 0), x.shape().size(0), 0))});
    }
  }

  Term operator()(ReduceKind kind, Term x) const { return x.reduce(kind, axes_, keep_dims_); }
  Term keeping_dims(ReduceKind kind, Term x) const { return x.reduce(kind, axes_, true); }

 private:
  Term axes_;
  bool keep_dims_;
};

Term as_real(Term x) { return is_float(x.dtype()) ? x.widened() : x.cast(DType::kFloat64); }

template <ReduceKind kKind>
Term reduce(SourceNode& node) {
  return Reducer(node)(kKind, node.input(0));
}

Term reduce_l1(SourceNode& node) { return Reducer(node)(ReduceKind::kSum, node.input(0).unary(UnaryKind::kAbs)); }

Term reduce_sum_square(SourceNode& node) {
  const Term x = node.input(0).widened();
  return Reducer(node)(ReduceKind::kSum, x * x).cast(node.input(0).dtype());
}

Term reduce_l2(SourceNode& node) {
  const Term x = as_real(node.input(0));
  return Reducer(node)(ReduceKind::kSum, x * x).unary(UnaryKind::kSqrt).cast(node.input(0).dtype());
}

Term reduce_log_sum(SourceNode& node) {
  return Reducer(node)(ReduceKind::kSum, as_real(node.input(0))).unary(UnaryKind::kLog).cast(node.input(0).dtype());
}

Term reduce_log_sum_exp(SourceNode& node) {
  const Reducer reducer(node);
  const Term x = as_real(node.input(0));
  const Term largest = reducer.keeping_dims(ReduceKind::kMax, x);
  const Term shift = where(less(largest.unary(UnaryKind::kAbs), std::numeric_limits<double>::infinity()), largest, 0);
  const Term total = reducer(ReduceKind::kSum, (x - shift).unary(UnaryKind::kExp));
  return (total.unary(UnaryKind::kLog) + reducer(ReduceKind::kSum, shift)).cast(node.input(0).dtype());
}

template <bool kLargest>
Term arg_extreme(SourceNode& node) {
  const int64_t axis = node.integer("axis", 0);
  const Term found = node.input(0).apply(op::ArgExtreme{axis, kLargest, node.flag("select_last_index")});
  return node.flag("keepdims", true) ? found : found.squeeze({axis});
}

Term hardmax(SourceNode& node) {
  const Term input = node.input(0);
  const bool flattens = node.opset() < 13;
  const int64_t stated = node.integer("axis", flattens ? 1 : -1);
  const Term x = flattens ? as_matrix(input, stated) : input;
  const int64_t axis = flattens ? -1 : stated;
  const Term y = equal(x.apply(op::ArgExtreme{axis}), count_to(x.size(axis)).along(x, axis)).cast(x.dtype());
  return flattens ? y.reshape(input.shape()) : y;
}

Term top_k(SourceNode& node) {
  node.ignore({"sorted"});  // Any order is allowed without it.
  const Term x = node.input(0);
  const Term k = node.has("k") ? x.ints({node.integer("k")}) : node.input(1);
  const std::vector<Term> outputs = x.apply(op::TopK{node.integer("axis", -1), node.flag("largest", true)}, {k}, 2);
  node.set_output(1, outputs[1]);
  return outputs[0];
}

template <op::Accumulation kKind>
Term cumulative(SourceNode& node) {
  const Term axis = node.input(1) ? node.input(1) : node.input(0).ints({node.integer("axis", 0)});
  return node.input(0).apply(op::Cumulative{kKind, node.flag("exclusive"), node.flag("reverse")}, {axis});
}

constexpr auto kOperators = std::to_array<Operator>({
    {"ArgMax", arg_extreme<true>},
    {"ArgMin", arg_extreme<false>},
    {"CumProd", cumulative<op::Accumulation::kProduct>},
    {"CumSum", cumulative<op::Accumulation::kSum>},
    {"Hardmax", hardmax},
    {"LogCumSumExp", cumulative<op::Accumulation::kLogSumExp>},
    {"ReduceL1", reduce_l1},
    {"ReduceL2", reduce_l2},
    {"ReduceLogSum", reduce_log_sum},
    {"ReduceLogSumExp", reduce_log_sum_exp},
    {"ReduceMax", reduce<ReduceKind::kMax>},
    {"ReduceMean", reduce<ReduceKind::kMean>},
    {"ReduceMin", reduce<ReduceKind::kMin>},
    {"ReduceProd", reduce<ReduceKind::kProduct>},
    {"ReduceSum", reduce<ReduceKind::kSum>},
    {"ReduceSumSquare", reduce_sum_square},
    {"TopK", top_k},
});

}  // namespace

std::span<const Operator> reduction_operators() { return kOperators; }

}  // namespace oarlock::onnx
