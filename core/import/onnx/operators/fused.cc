// The fused operators that ONNX Runtime's optimisers write. They are taken apart, and our own passes fuse them again.
#include <array>

#include "core/import/onnx/operator_table.h"
#include "core/import/onnx/operators/shared.h"

namespace oarlock::onnx {
namespace {

using op::UnaryKind;

template <UnaryKind kKind>
Term bias_gelu(SourceNode& node) {
  return (node.input(1) ? node.input(0) + node.input(1) : node.input(0)).unary(kKind);
}

Term quick_gelu(SourceNode& node) { return node.input(0).unary(UnaryKind::kSwish, node.real("alpha", 1.702F)); }

Term skip_sum(SourceNode& node, Term bias) {
  const Term sum = (bias ? node.input(0) + bias : node.input(0)) + node.input(1);
  node.set_output(3, sum);
  return sum;
}

Term skip_layer_norm(SourceNode& node) {
  return layer_norm(skip_sum(node, node.input(4)), -1, node.real("epsilon", 1e-12F), node.input(2), node.input(3));
}

Term skip_rms_norm(SourceNode& node) {
  return rms_norm(skip_sum(node, node.input(3)), -1, node.real("epsilon", 1e-12F), node.input(2));
}

Term embed_layer_norm(SourceNode& node) {
  enum Input : size_t { kIds, kSegments, kWords, kPlaces, kSegmentTable, kScale, kBias, kMask, kPositions };
  node.ignore({"mask_index_type"});  // It only says whether the second output is used.
  const Term ids = node.input(kIds);
  const Term positions = node.input(kPositions) ? node.input(kPositions) : count_to(ids.size(1));
  Term sum = node.input(kWords).gather(ids) + node.input(kPlaces).gather(positions);
  if (node.input(kSegments)) sum = sum + node.input(kSegmentTable).gather(node.input(kSegments));
  const Term mask = node.input(kMask);
  node.set_output(1,
                  mask ? equal(mask, 1).cast(DType::kInt32).sum(1) : ids.scalar(0, DType::kInt32).expand(ids.size(0)));
  node.set_output(2, sum);
  return layer_norm(sum, -1, node.real("epsilon", 1e-12F), node.input(kScale), node.input(kBias));
}

Term fused_matmul(SourceNode& node) {
  const auto operand = [&](Term x, std::string_view transposed, std::string_view batch_transposed) {
    if (node.flag(batch_transposed)) x = x.move_axis(0, -2);
    return node.flag(transposed) && !x.has_rank(1) ? x.move_axis(-1, -2) : x;
  };
  const Term a = operand(node.input(0), "transA", "transBatchA");
  const Term product = numpy_matmul(a, operand(node.input(1), "transB", "transBatchB"));
  const float alpha = node.real("alpha", 1.0F);
  return alpha == 1 ? product : product * alpha;
}

Term activate(SourceNode& node, Term x, std::span<const float> parameters) {
  const std::string_view name = node.text("activation");
  if (name.empty()) return x;
  require(name != "Clip" || parameters.size() == 2, "Clip needs two parameters");
  op::Unary activation = name == "Clip" ? op::Unary{UnaryKind::kClip} : activation_named(name);
  if (name != "Relu" && !parameters.empty()) activation.alpha = parameters[0];
  if (name != "Relu" && parameters.size() > 1) activation.beta = parameters[1];
  return x.apply(activation);
}

Term fused_conv(SourceNode& node) {
  const Term y = convolve(node, node.input(0), node.input(1), node.input(2));
  return activate(node, node.input(3) ? y + node.input(3) : y, node.reals("activation_params"));
}

Term fused_gemm(SourceNode& node) {
  std::vector<float> parameters;
  for (const std::string_view name : {"activation_alpha", "activation_beta"}) {
    if (node.has(name)) parameters.push_back(node.real(name));
  }
  return activate(node, general_matmul(node, node.input(0), node.input(1), node.input(2)), parameters);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"com.microsoft.BiasGelu", bias_gelu<UnaryKind::kGelu>},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_norm},
    {"com.microsoft.FastGelu", bias_gelu<UnaryKind::kGeluTanh>},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.Gelu", bias_gelu<UnaryKind::kGelu>},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_layer_norm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_rms_norm},
});

}  // namespace

std::span<const Operator> fused_operators() { return kOperators; }

}  // namespace oarlock::onnx
