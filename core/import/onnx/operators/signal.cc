#include <array>
#include <numbers>

#include "core/graph/ops/numeric.h"
#include "core/import/onnx/operator_table.h"

namespace oarlock::onnx {
namespace {

using op::UnaryKind;

Term real(Term x) { return x.cast(DType::kFloat64); }

// a - b cos(t) + c cos(2t)
Term cosine_window(SourceNode& node, double a, double b, double c) {
  const Term size = node.input(0).cast(DType::kInt64);
  const Term period = real(node.flag("periodic", true) ? size : size - 1);
  const Term angles = real(count_to(size)) * (2 * std::numbers::pi) / period;
  const Term window = a - b * angles.unary(UnaryKind::kCos) + c * (angles * 2).unary(UnaryKind::kCos);
  return window.cast(node.dtype("output_datatype", DType::kFloat32));
}

Term hann_window(SourceNode& node) { return cosine_window(node, 0.5, 0.5, 0); }
Term blackman_window(SourceNode& node) { return cosine_window(node, 0.42, 0.5, 0.08); }

Term hamming_window(SourceNode& node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(node, node.real("alpha", 0.54F), node.real("beta", 0.46F), 0);
}

// x is [..., samples, 1 or 2]; it is cut or padded to `length`.
Term transform(Term x, Term length, bool inverse, bool one_sided) {
  const Term full = x.pad(-2, 0, length - x.size(-2)).pad(-1, 0, 2 - x.size(-1));
  if (!one_sided) return full.apply(op::Fourier{inverse});
  if (!inverse) return full.apply(op::Fourier{}).slice(-2, 0, length / 2 + 1);
  // Each frequency stands for its mirror image too, unless it is its own.
  const Term twice = count_to(length) * 2;
  const Term has_mirror = less(0, twice).binary(op::BinaryKind::kAnd, less(twice, length));
  const Term weights = at_most(twice, length).cast(x.dtype()) + has_mirror.cast(x.dtype());
  return (full * weights.unsqueeze({1})).apply(op::Fourier{true}).slice(-1, 0, 1);
}

Term dft(SourceNode& node) {
  const Term x = node.input(0);
  const bool inverse = node.flag("inverse");
  const bool one_sided = node.flag("onesided");
  const Term shape = x.shape();
  const Term axis =
      x.ints({node.input(2) ? Operand(node.input(2)) : node.integer("axis", node.opset() < 20 ? 1 : -2)}) %
      shape.size(0);
  const Term before = shape.slice(0, 0, axis);
  const Term after = shape.slice(0, axis + 1, -1);
  const Term samples = shape.gather(axis);
  const auto product = [](Term sizes) { return sizes.reduce(op::ReduceKind::kProduct, {}, true); };
  const Term lines = x.reshape(x.ints({product(before), samples, product(after), x.size(-1)})).transpose({0, 2, 1, 3});
  const Term length = node.input(1) ? x.ints({node.input(1)}) : inverse && one_sided ? (samples - 1) * 2 : samples;
  const Term y = transform(lines, length, inverse, one_sided).transpose({0, 2, 1, 3});
  return y.reshape(x.ints({before, y.size(1), after, y.size(3)}));
}

Term stft(SourceNode& node) {
  const Term x = node.input(0).has_rank(2) ? node.input(0).unsqueeze({2}) : node.input(0);
  const Term window = node.input(2);
  const Term step = x.ints({node.input(1)});
  const Term length = node.input(3) ? x.ints({node.input(3)}) : window ? window.size(0) : x.size(1);
  const Term starts = count_to((x.size(1) - length + step) / step) * step;
  const Term frames = x.gather(starts.unsqueeze({1}) + count_to(length), 1);
  return transform(window ? frames * window.unsqueeze({1}) : frames, length, false, node.flag("onesided", true));
}

// Triangles whose corners are evenly spaced in log(1 + hertz / 700), and rounded down to whole bins.
Term mel_weight_matrix(SourceNode& node) {
  const Term count = node.input(0).cast(DType::kInt64);
  const Term length = node.input(1).cast(DType::kInt64);
  const Term low = (real(node.input(3)) / 700).unary(UnaryKind::kLog1p);
  const Term high = (real(node.input(4)) / 700).unary(UnaryKind::kLog1p);
  const Term hertz = (real(count_to(count + 2)) * (high - low) / real(count + 2) + low).unary(UnaryKind::kExpm1) * 700;
  const Term corners = (hertz * real(length + 1) / real(node.input(2))).unary(UnaryKind::kFloor);
  const Term left = corners.slice(0, 0, -2);
  const Term centre = corners.slice(0, 1, -1);
  const Term right = corners.slice(0, 2, INT64_MAX);
  const Term bins = real(count_to(length / 2 + 1)).unsqueeze({1});
  const Term slopes = where(less(bins, centre), (bins - left) / (centre - left), (right - bins) / (right - centre));
  return where(equal(bins, centre), 1, larger(slopes, 0)).cast(node.dtype("output_datatype", DType::kFloat32));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"BlackmanWindow", blackman_window},
    {"DFT", dft},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"MelWeightMatrix", mel_weight_matrix},
    {"STFT", stft},
});

}  // namespace

std::span<const Operator> signal_operators() { return kOperators; }

}  // namespace oarlock::onnx
