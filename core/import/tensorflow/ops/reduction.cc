// Operators that combine or rank the elements along some axes.
#include "core/graph/ops/reduction.h"

#include "core/graph/ops/indexing.h"
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

using op::ReduceKind;
using op::UnaryKind;

Term reduce_as(Call& call, ReduceKind kind, Term x) {
  return x.reduce(kind, call.input(1).flat(), call.flag("keep_dims"));
}

template <ReduceKind kKind>
Term reduce(Call& call) {
  return reduce_as(call, kKind, call.input(0));
}

Term any_of(Call& call, Term x) { return less(0, reduce_as(call, ReduceKind::kSum, x.cast(DType::kInt64))); }
Term sum_of_squares(Term x, Term axes, bool keep_dims) { return (x * x).reduce(ReduceKind::kSum, axes, keep_dims); }

Term euclidean_norm(Call& call) {
  return sum_of_squares(call.input(0), call.input(1).flat(), call.flag("keep_dims")).unary(UnaryKind::kSqrt);
}

template <bool kLargest>
Term arg_extreme(Call& call) {
  const int64_t axis = call.constant_integer(1, "axis");
  return call.input(0)
      .apply(op::ArgExtreme{axis, kLargest})
      .squeeze({axis})
      .cast(call.dtype("output_type", DType::kInt64));
}

template <op::Accumulation kKind>
Term cumulative(Call& call) {
  return call.input(0).apply(op::Cumulative{kKind, call.flag("exclusive"), call.flag("reverse")}, {call.input(1)});
}

Term top_k(Call& call) {
  call.ignore({"sorted"});  // Any order is allowed without it.
  const Term x = call.input(0);
  const Terms best = x.apply(op::TopK{}, {call.input_count() > 1 ? call.input(1) : x.ints({call.integer("k")})}, 2);
  return call.set_outputs({best[0], best[1].cast(call.dtype("index_type", DType::kInt32))});
}

Term nth_element(Call& call) {
  return call.input(0).apply(op::TopK{-1, call.flag("reverse")}, {call.input(1) + 1}, 2)[0].at(-1, -1);
}

// Each row's element at its label, as [rows, 1].
Term picked(Term rows, Term labels) { return rows.apply(op::GatherElements{1}, {labels.unsqueeze({1})}); }

Term in_top_k(Call& call) {
  const Term scores = call.input(0);
  const Term own = picked(scores, call.input(1));
  const Term k = call.input_count() > 2 ? call.input(2).cast(DType::kInt64) : scores.ints({call.integer("k")});
  const Term is_finite = equal((scores * 0).sum(1), 0);
  return less(less(own, scores).cast(DType::kInt64).sum(1), k).binary(op::BinaryKind::kAnd, is_finite);
}

// Outputs: the loss of each row, and its gradient.
template <bool kIsSparse>
Term cross_entropy(Call& call) {
  const Term logits = call.input(0);
  const Term logs = logits.apply(op::Softmax{-1, true});
  Term labels = call.input(1);
  const Term loss = kIsSparse ? picked(logs, labels).flat() : (labels * logs).sum(-1);
  if (kIsSparse)
    labels = equal(labels.cast(DType::kInt64).unsqueeze({1}), count_to(logits.size(1))).cast(logits.dtype());
  return call.set_outputs({loss.unary(UnaryKind::kNeg), logs.unary(UnaryKind::kExp) - labels});
}

constexpr Conversion kConversions[] = {
    {"All", [](Call& call) { return any_of(call, call.input(0).unary(UnaryKind::kNot)).unary(UnaryKind::kNot); }},
    {"Any", [](Call& call) { return any_of(call, call.input(0)); }},
    {"ArgMax", arg_extreme<true>},
    {"ArgMin", arg_extreme<false>},
    {"Cumprod", cumulative<op::Accumulation::kProduct>},
    {"Cumsum", cumulative<op::Accumulation::kSum>},
    {"CumulativeLogsumexp", cumulative<op::Accumulation::kLogSumExp>},
    {"EuclideanNorm", euclidean_norm},
    {"InTopK", in_top_k},
    {"InTopKV2", in_top_k},
    {"L2Loss", [](Call& call) { return sum_of_squares(call.input(0), {}, false) / 2; }},
    {"LogSoftmax", [](Call& call) { return call.input(0).apply(op::Softmax{-1, true}); }},
    {"Max", reduce<ReduceKind::kMax>},
    {"Mean", reduce<ReduceKind::kMean>},
    {"Min", reduce<ReduceKind::kMin>},
    {"NthElement", nth_element},
    {"Prod", reduce<ReduceKind::kProduct>},
    {"Softmax", [](Call& call) { return call.input(0).apply(op::Softmax{}); }},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy<false>, "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", cross_entropy<true>, "loss backprop"},
    {"Sum", reduce<ReduceKind::kSum>},
    {"TopK", top_k, "values indices"},
    {"TopKV2", top_k, "values indices"},
};

}  // namespace

std::span<const Conversion> reduction_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
