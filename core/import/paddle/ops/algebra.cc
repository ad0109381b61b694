// The rarer functions of several tensors, composed from the common ones.
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using enum op::UnaryKind;

void scaled_product(Call& call) {
  const Term product = matmul(call.term("X"), call.term("Y")) * call.real("Alpha", 1);
  call.set_output("Out", product + call.term("Input") * call.real("Beta", 1));
}

void interpolate(Call& call) {
  const Term x = call.term("X");
  call.set_output("Out", x + (call.term("Y") - x) * call.term("Weight"));
}

// A NaN gives way to the other operand.
void extreme_number(Call& call) {
  call.ignore({"axis"});
  const Term x = call.term("X");
  const Term y = call.term("Y");
  const Term takes_y = call.type() == "elementwise_fmax" ? less(x, y) : less(y, x);
  call.set_output("Out", where(equal(x, x), where(takes_y, y, x), y));
}

void cumulative_product(Call& call) {
  const Term x = call.term("X");
  const op::Cumulative total{op::Accumulation::kProduct, call.flag("exclusive"), call.flag("reverse")};
  call.set_output("Out", x.apply(total, {x.ints({call.integer("dim", -1)})}));
}

void frobenius_norm(Call& call) {
  call.ignore({"in_dtype", "out_dtype"});
  const Term x = call.term("X");
  const std::vector<int64_t> axes = call.integers("dim");
  const Term listed = call.flag("reduce_all") || axes.empty() ? Term() : x.ints(axes);
  call.set_output("Out", (x * x).reduce(op::ReduceKind::kSum, listed, call.flag("keep_dim")).unary(kSqrt));
}

void cosine_similarity(Call& call) {
  const Term x = call.term("X").reshape({0, -1});
  const Term y = call.term("Y").reshape({0, -1});
  call.set_output("Out",
                  (x * y).sum(1, true) / ((x * x).sum(1, true).unary(kSqrt) * (y * y).sum(1, true).unary(kSqrt)));
}

// Gauss-Jordan elimination with row pivoting, on each matrix with the identity beside it.
void inverse(Call& call) {
  const Term x = call.term("Input");
  const Term size = x.size(-1);
  const Term rows = count_to(size).unsqueeze({1});
  const Term identity = equal(rows, count_to(size)).cast(DType::kFloat64).expand(x.shape());
  const auto eliminate = [&](Region& body, Term iteration, const Terms& carried) {
    const Term k = iteration.flat();
    const Term row = body.adopt(rows);
    const Term sizes = where(less(row, k), -1, carried[0].gather(k, -1).unary(kAbs));
    const Term is_pivot = equal(row, sizes.apply(op::ArgExtreme{-2}));
    const Term pivot_row = where(is_pivot, carried[0], 0).sum(-2, true);
    const Term divisor = pivot_row.gather(k, -1);
    const Term unit = pivot_row / checked(divisor, equal(divisor, 0).unary(kNot), "a matrix has no inverse");
    const Term swapped = where(is_pivot, carried[0].gather(k, -2), carried[0]);
    return Terms{body.constant(Tensor::scalar(true)),
                 where(equal(row, k), unit, swapped - swapped.gather(k, -1) * unit)};
  };
  const Term both = call.block().region().loop(size, {}, {join({x.cast(DType::kFloat64), identity}, -1)}, eliminate)[0];
  call.set_output("Output", both.slice(-1, size, INT64_MAX).reshape(x.shape()).cast(x.dtype()));
}

void broadcast_together(Call& call) {
  const Terms inputs = call.terms("X");
  Term common = inputs[0];
  for (const Term& input : inputs) common = common.expand(input.shape());
  for (size_t i = 0; i < inputs.size(); ++i) call.set_output("Out", inputs[i].expand(common.shape()), i);
}

constexpr Conversion kConversions[] = {
    {"addmm", scaled_product},
    {"lerp", interpolate},
    {"elementwise_fmax", extreme_number},
    {"elementwise_fmin", extreme_number},
    {"cumprod", cumulative_product},
    {"frobenius_norm", frobenius_norm},
    {"cos_sim", cosine_similarity},
    {"inverse", inverse},
    {"broadcast_tensors", broadcast_together},
};

}  // namespace

std::span<const Conversion> algebra_conversions() { return kConversions; }

}  // namespace oarlock::paddle
