// Operators that combine the elements along some axes.
#include "core/graph/ops/reduction.h"

#include "core/graph/ops/movement.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

template <op::ReduceKind kKind>
void reduce(Call& call, Builder& builder) {
  ValueId x = call.input("X");
  const bool counts =
      kKind == op::ReduceKind::kSum && (builder.dtype(x) == DType::kBool || builder.dtype(x) == DType::kInt32);
  call.ignore({"in_dtype"});
  if (call.type() == "reduce_all" || call.type() == "reduce_any") x = builder.cast(x, DType::kBool);
  x = builder.cast(x, call.dtype("out_dtype", counts ? DType::kInt64 : builder.dtype(x)));
  const std::vector<int64_t> axes = call.integers("dim");
  const ValueId chosen = call.flag("reduce_all") || axes.empty() ? kNoValue : builder.ints(axes);
  call.set_output("Out", builder.add(op::Reduce{kKind, call.flag("keep_dim")}, {x, chosen}));
}

template <bool kLog>
void softmax(Call& call, Builder& builder) {
  call.ignore({"data_format"});
  call.set_output("Out", builder.add(op::Softmax{call.integer("axis", -1), kLog}, {call.input("X")}));
}

void layer_norm(Call& call, Builder& builder) {
  const ValueId x = call.ranked_input("X");
  const int first = normalize_axis(call.integer("begin_norm_axis", 1), builder.rank(x));
  const bool is_last = first == builder.rank(x) - 1;
  Dims flat = Dims::filled(first, 0);
  flat.push_back(-1);
  ValueId y =
      builder.add(op::LayerNorm{call.real32("epsilon", 1e-5F)},
                  {is_last ? x : builder.reshape(x, flat), call.optional_input("Scale"), call.optional_input("Bias")});
  if (!is_last) y = builder.add(op::Reshape{false}, {y, builder.add(op::ShapeOf{}, {x})});
  call.set_output("Y", y);
}

constexpr Conversion kConversions[] = {
    {"reduce_sum", reduce<op::ReduceKind::kSum>},
    {"reduce_mean", reduce<op::ReduceKind::kMean>},
    {"reduce_max", reduce<op::ReduceKind::kMax>},
    {"reduce_min", reduce<op::ReduceKind::kMin>},
    {"reduce_prod", reduce<op::ReduceKind::kProduct>},
    {"reduce_amax", reduce<op::ReduceKind::kMax>},
    {"reduce_amin", reduce<op::ReduceKind::kMin>},
    {"reduce_all", reduce<op::ReduceKind::kMin>},
    {"reduce_any", reduce<op::ReduceKind::kMax>},
    {"softmax", softmax<false>},
    {"log_softmax", softmax<true>},
    {"layer_norm", layer_norm},
};

}  // namespace

std::span<const Conversion> reduction_conversions() { return kConversions; }

}  // namespace oarlock::paddle
