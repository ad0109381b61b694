// Orderings, norms and normalisations.
#include <cmath>

#include "core/graph/formulas.h"
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::UnaryKind;
using op::ReduceKind;

void mean(Call& call) { call.set_sequences("Out", {call.term("X").reduce(ReduceKind::kMean, {}, false)}); }

template <bool kLargest>
void arg_extreme(Call& call) {
  const bool flattens = call.flag("flatten");
  const int64_t listed = call.integer("axis", -1);
  const int64_t axis = flattens ? 0 : listed;
  const Term x = call.term("X");
  Term y = (flattens ? x.flat() : x).apply(op::ArgExtreme{axis, kLargest});
  if (!call.flag("keepdims")) {
    y = y.squeeze({axis});
  } else if (flattens) {
    y = y.reshape(Dims::filled(x.rank(), 1));
  }
  call.set_output("Out", y.cast(call.dtype("dtype", DType::kInt64)));
}

void set_ordered(Call& call, const op::TopK& order, Term count) {
  const Terms results = call.term("X").apply(order, {count}, 2);
  call.set_output("Out", results[0]);
  call.set_output("Indices", results[1]);
}

void top_k(Call& call) {
  call.ignore({"sorted"});
  set_ordered(call, {call.integer("axis", -1), call.flag("largest", true)},
              call.wrap(call.scalar("k", "K", 1, DType::kInt64)));
}

void argsort(Call& call) {
  call.ignore({"stable"});
  const int64_t axis = call.integer("axis", -1);
  set_ordered(call, {axis, call.flag("descending")}, call.term("X").size(axis));
}

void cumsum(Call& call) {
  const Term x = call.flag("flatten") ? call.term("X").flat() : call.term("X");
  const op::Cumulative total{op::Accumulation::kSum, call.flag("exclusive"), call.flag("reverse")};
  call.set_output("Out", x.apply(total, {x.ints({call.integer("axis", -1)})}));
}

void p_norm(Call& call) {
  call.ignore({"epsilon"});
  const Term x = call.term("X");
  const Term listed = x.ints({call.integer("axis", -1)});
  const Term axes = call.flag("asvector") ? Term() : listed;
  const bool keeps = call.flag("keepdim");
  const double order = call.real("porder", 2);
  const auto total = [&](Term terms) { return terms.reduce(ReduceKind::kSum, axes, keeps); };
  Term y;
  if (order == 2) {
    y = total(x * x).unary(kSqrt);
  } else if (order == 0) {
    y = total(x.unary(kSign).unary(kAbs));
  } else if (std::isinf(order)) {
    y = x.unary(kAbs).reduce(order > 0 ? ReduceKind::kMax : ReduceKind::kMin, axes, keeps);
  } else {
    y = total(x.unary(kAbs).binary(op::BinaryKind::kPow, order)).binary(op::BinaryKind::kPow, 1 / order);
  }
  call.set_output("Out", y);
}

void normalize(Call& call) {
  const Term x = call.term("X");
  const Term norm = ((x * x).sum(call.integer("axis", 1), true) + call.real("epsilon", 1e-10)).unary(kSqrt);
  call.set_output("Out", x / norm);
  call.set_optional("Norm", norm);
}

void log_sum_exp(Call& call) {
  const Term x = call.term("X");
  const std::vector<int64_t> listed = call.integers("axis");
  const Term axes = call.flag("reduce_all") || listed.empty() ? Term() : x.ints(listed);
  const Term largest = x.reduce(ReduceKind::kMax, axes, true);
  const Term total = (x - largest).unary(kExp).reduce(ReduceKind::kSum, axes, call.flag("keepdim"));
  call.set_output("Out", total.unary(kLog) + largest.reshape(total.shape()));
}

void group_norm(Call& call) {
  const bool is_last = is_channels_last(call, "data_layout");
  const Term x = is_last ? call.term("X").move_axis(-1, 1) : call.term("X");
  const Term grouped = x.reshape({0, call.type() == "group_norm" ? call.integer("groups", 1) : 0, -1});
  Term y = grouped.apply(op::LayerNorm{call.real32("epsilon", 1e-5F)}).reshape(x.shape());
  if (call.has_input("Scale")) y = y * call.term("Scale").along(x, 1);
  if (call.has_input("Bias")) y = y + call.term("Bias").along(x, 1);
  call.set_output("Y", is_last ? y.move_axis(1, -1) : y);
}

void lrn(Call& call) {
  const bool is_last = is_channels_last(call, "data_format");
  const int64_t size = call.integer("n", 5);
  Call::require(size % 2 == 1, "its n must be odd");
  call.choice("norm_region", {"AcrossChannels"});
  const Term x = is_last ? call.term("X") : call.term("X").channels_last(4);
  const Term y =
      local_response(x, size / 2, call.real32("k", 2), call.real32("alpha", 1e-4F), call.real32("beta", 0.75F));
  call.set_output("Out", is_last ? y : y.channels_first(4));
}

void contraction(Call& call) { call.set_output("Out", einsum(call.text("equation", ""), call.terms("Operands"))); }
void dot(Call& call) { call.set_output("Out", (call.term("X") * call.term("Y")).sum(-1)); }

constexpr Conversion kConversions[] = {
    {"mean", mean},
    {"arg_max", arg_extreme<true>},
    {"arg_min", arg_extreme<false>},
    {"top_k", top_k},
    {"top_k_v2", top_k},
    {"argsort", argsort},
    {"cumsum", cumsum},
    {"p_norm", p_norm},
    {"norm", normalize},
    {"logsumexp", log_sum_exp},
    {"group_norm", group_norm},
    {"instance_norm", group_norm},
    {"lrn", lrn},
    {"einsum", contraction},
    {"dot", dot},
};

}  // namespace

std::span<const Conversion> statistic_conversions() { return kConversions; }

}  // namespace oarlock::paddle
