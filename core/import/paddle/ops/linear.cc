// Matrix products and per-channel affine maps.
#include "core/graph/ops/linear.h"

#include "core/graph/ops/movement.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

// The dense layer of Fluid: both operands are flattened to matrices, and the result gets their other axes back.
void flattening_product(Call& call, Builder& builder) {
  ValueId x = call.ranked_input("X");
  ValueId y = call.ranked_input("Y");
  const int64_t x_rows = call.integer("x_num_col_dims", 1);
  const int64_t y_rows = call.integer("y_num_col_dims", 1);
  Call::require(x_rows > 0 && x_rows < builder.rank(x) && y_rows > 0 && y_rows < builder.rank(y),
                "its x_num_col_dims or y_num_col_dims is out of range");
  const Shape y_shape = *builder.type(y).shape;
  Dims shape = Dims::filled(static_cast<int>(x_rows), 0);
  // The width is left free, so that a wrong one is an error in the product and never moves into the batch.
  shape.push_back(-1);
  if (builder.rank(x) != shape.rank()) x = builder.reshape(x, shape);
  if (y_shape.rank() == 2) return call.set_output("Out", builder.add(op::MatMul{}, {x, y}));

  if (!y_shape.is_known()) Call::unsupported("the shape of its input Y is not known when the model is loaded");
  y = builder.reshape(y, {y_shape.count(0, static_cast<int>(y_rows)), -1});
  shape.erase(shape.rank() - 1);
  for (const int64_t dim : y_shape.slice(static_cast<int>(y_rows), y_shape.rank())) shape.push_back(dim);
  call.set_output("Out", builder.reshape(builder.add(op::MatMul{}, {x, y}), shape));
}

ValueId product(Call& call, Builder& builder, bool transpose_x, bool transpose_y) {
  ValueId x = call.ranked_input("X");
  ValueId y = call.ranked_input("Y");
  // A vector is a row on the left and a column on the right, and that axis is dropped from the result.
  Dims dropped;
  if (builder.rank(x) == 1) {
    if (transpose_x && call.type() == "matmul") Call::unsupported("transposing a vector");
    x = builder.reshape(x, {1, -1});
    transpose_x = false;
    dropped.push_back(-2);
  }
  if (builder.rank(y) == 1) {
    if (transpose_y && call.type() == "matmul") Call::unsupported("transposing a vector");
    y = builder.reshape(y, {-1, 1});
    transpose_y = false;
    dropped.push_back(-1);
  }
  const ValueId result = builder.add(op::MatMul{transpose_x, transpose_y}, {x, y});
  return dropped.empty() ? result : builder.add(op::Squeeze{}, {result, builder.ints(dropped.span())});
}

void scaled_matmul(Call& call, Builder& builder) {
  ValueId y = product(call, builder, call.flag("transpose_X"), call.flag("transpose_Y"));
  if (const double alpha = call.real("alpha", 1); alpha != 1) {
    y = builder.binary(op::BinaryKind::kMul, y, builder.scalar(alpha, builder.dtype(y)));
  }
  if (call.integer("head_number", 1) != 1) Call::unsupported("several heads");
  call.set_output("Out", y);
}

void matmul(Call& call, Builder& builder) {
  call.set_output("Out", product(call, builder, call.flag("trans_x"), call.flag("trans_y")));
}

void fully_connected(Call& call) {
  if (call.flag("padding_weights")) Call::unsupported("padded weights");
  const Term x = call.term("Input");
  Dims shape = Dims::filled(normalize_axis(call.integer("in_num_col_dims", 1), x.rank()), 0);
  shape.push_back(-1);
  Term y = oarlock::matmul(x.reshape(shape), call.term("W"));
  if (call.has_input("Bias")) y = y + call.term("Bias").flat();
  call.set_output("Out", call.choice("activation_type", {"", "relu"}) == 0 ? y.id() : y.builder().relu(y.id()));
}

void biased_product(Call& call, Builder& builder) {
  const Term y = call.wrap(product(call, builder, false, call.flag("transpose_weight")));
  call.set_output("Out", call.has_input("Bias") ? y + call.term("Bias") : y);
}

void batch_norm(Call& call, Builder& builder) {
  const bool uses_saved_statistics = call.flag("use_global_stats");
  if (call.flag("trainable_statistics") && !uses_saved_statistics) Call::unsupported("the statistics of the batch");
  call.ignore({"MomentumTensor"});
  const int64_t axis = is_channels_last(call, "data_layout") ? -1 : 1;
  const ValueId x = call.ranked_input("X");
  const auto input_or = [&](std::string_view slot, double fallback) {
    const ValueId value = call.optional_input(slot);
    return value == kNoValue ? builder.scalar(fallback, DType::kFloat32) : value;
  };
  const ValueId scale = input_or("Scale", 1);
  const ValueId bias = input_or("Bias", 0);
  call.set_output("Y", builder.batch_norm(x, axis, scale, bias, call.input("Mean"), call.input("Variance"),
                                          call.real("epsilon", 1e-5)));
}

void affine_channel(Call& call, Builder& builder) {
  const Dims shape = is_channels_last(call, "data_layout") ? Dims{-1} : Dims{-1, 1, 1};
  const ValueId x = call.ranked_input("X");
  const Dims along_channels = builder.rank(x) == 2 ? Dims{-1} : shape;
  const ValueId scaled = builder.binary(op::BinaryKind::kMul, x, builder.reshape(call.input("Scale"), along_channels));
  call.set_output("Out",
                  builder.binary(op::BinaryKind::kAdd, scaled, builder.reshape(call.input("Bias"), along_channels)));
}

constexpr Conversion kConversions[] = {
    {"mul", flattening_product}, {"matmul", scaled_matmul},       {"matmul_v2", matmul},
    {"fc", fully_connected},     {"linear_v2", biased_product},   {"bmm", matmul},
    {"batch_norm", batch_norm},  {"sync_batch_norm", batch_norm}, {"affine_channel", affine_channel},
};

}  // namespace

std::span<const Conversion> linear_conversions() { return kConversions; }

}  // namespace oarlock::paddle
