#include <array>
#include <bit>
#include <chrono>

#include "core/graph/ops/numeric.h"
#include "core/import/onnx/operator_table.h"

namespace oarlock::onnx {
namespace {

Term range(SourceNode& node) {
  node.ignore({"stash_type"});  // Narrow floats are always computed in float32.
  const DType dtype = node.input(0).dtype();
  const DType wide = size_of(dtype) >= 4 ? dtype : is_float(dtype) ? DType::kFloat32 : DType::kInt32;
  return node.input(0).cast(wide).apply(op::Range{}, {node.input(1).cast(wide), node.input(2).cast(wide)}).cast(dtype);
}

Term draw(SourceNode& node, Term shape, bool normal) {
  const auto now = static_cast<uint32_t>(std::chrono::system_clock::now().time_since_epoch().count());
  // Runs take consecutive seeds, so the nodes of one model start far apart even if the clock is coarse.
  constexpr uint32_t kSpread = 0x9e3779b9;
  const uint32_t seed = node.has("seed") ? std::bit_cast<uint32_t>(node.real("seed")) : now + shape.id();
  return shape.apply(op::Random{normal, std::make_shared<std::atomic<uint32_t>>(seed * kSpread)});
}

template <bool kNormal>
Term random(SourceNode& node) {
  const Term like = node.input(0);
  const Term values =
      draw(node, like ? like.shape() : node.constant(Tensor::from_ints(node.integers("shape"))), kNormal);
  const float offset = node.real(kNormal ? "mean" : "low", 0.0F);
  const float scale = kNormal ? node.real("scale", 1.0F) : node.real("high", 1.0F) - offset;
  return (values * scale + offset).cast(node.dtype("dtype", like ? like.dtype() : DType::kFloat32));
}

Term bernoulli(SourceNode& node) {
  const Term chances = node.input(0);
  const Term hits = less(draw(node, chances.shape(), false), chances.cast(DType::kFloat32));
  return hits.cast(node.dtype("dtype", chances.dtype()));
}

// A sample's class is the number of running totals that it has passed.
Term multinomial(SourceNode& node) {
  const Term x = node.input(0).cast(DType::kFloat32);
  const Term totals = x.apply(op::Softmax{}).apply(op::Cumulative{}, {x.ints({1})}).slice(1, 0, -1).unsqueeze({1});
  const Term samples = draw(node, x.ints({x.size(0), node.integer("sample_size", 1), 1}), false);
  return at_most(totals, samples).cast(node.dtype("dtype", DType::kInt32)).sum(2);
}

constexpr auto kOperators = std::to_array<Operator>({
    {"Bernoulli", bernoulli},
    {"Multinomial", multinomial},
    {"RandomNormal", random<true>},
    {"RandomNormalLike", random<true>},
    {"RandomUniform", random<false>},
    {"RandomUniformLike", random<false>},
    {"Range", range},
});

}  // namespace

std::span<const Operator> generator_operators() { return kOperators; }

}  // namespace oarlock::onnx
