// Einsum becomes transposes and matrix products, from left to right.
#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/graph/formulas.h"

namespace oarlock {
namespace {

// The labels of an ellipsis's axes. It takes them from the end, so that they line up for broadcasting.
constexpr std::string_view kEllipsisLabels = "0123456789:;";
static_assert(kEllipsisLabels.size() == kMaxRank);

struct Labelled {
  Term term;
  std::string labels;  // One for each axis.
};

void require(bool condition, std::string_view message) {
  if (!condition) fail(ErrorCode::kInvalidModel, message);
}

bool has(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

// Those of `labels` that are, or are not, in `others`.
std::string filter(std::string_view labels, std::string_view others, bool present) {
  std::string kept;
  for (const char label : labels) {
    if (has(others, label) == present) kept += label;
  }
  return kept;
}

Term arrange(const Labelled& x, std::string_view order) {
  Dims permutation;
  for (const char label : order) permutation.push_back(static_cast<int64_t>(x.labels.find(label)));
  return x.term.transpose(permutation);
}

Labelled take_diagonals(Labelled x) {
  for (size_t first = 0; first < x.labels.size();) {
    const char label = x.labels[first];
    const size_t second = x.labels.find(label, first + 1);
    if (second == std::string::npos) {
      ++first;
      continue;
    }
    const Term square = x.term.move_axis(static_cast<int64_t>(second), -1).move_axis(static_cast<int64_t>(first), -1);
    const Term flat = square.reshape(square.ints({square.sizes(0, -2), square.size(-1) * square.size(-1)}));
    x.term = flat.slice(-1, 0, INT64_MAX, square.size(-1) + 1);
    x.labels.erase(second, 1).erase(first, 1).push_back(label);
  }
  return x;
}

Labelled keep_only(const Labelled& x, std::string_view needed) {
  Dims summed;
  for (const char label : filter(x.labels, needed, false)) summed.push_back(static_cast<int64_t>(x.labels.find(label)));
  if (summed.empty()) return x;
  return {x.term.reduce(op::ReduceKind::kSum, x.term.ints(summed.span()), false), filter(x.labels, needed, true)};
}

Labelled contract(const Labelled& first, const Labelled& second, const std::string& needed) {
  const Labelled a = keep_only(first, needed + second.labels);
  const Labelled b = keep_only(second, needed + first.labels);
  const std::string shared = filter(a.labels, b.labels, true);
  const std::string batch = filter(shared, needed, true);
  const std::string inner = filter(shared, needed, false);
  const auto lead = static_cast<int64_t>(batch.size());
  std::array<Term, 2> matrices;
  std::array<Term, 2> own_sizes;
  std::string labels = batch;
  for (size_t i = 0; i < 2; ++i) {
    const Labelled& side = i == 0 ? a : b;
    const std::string own = filter(side.labels, shared, false);
    const Term x = arrange(side, concat(batch, own, inner));
    const int64_t split = lead + std::ssize(own);
    const bool is_matrix = own.size() == 1 && inner.size() == 1;
    matrices[i] = is_matrix ? x : x.reshape(x.ints({x.sizes(0, lead), x.count(lead, split), x.count(split)}));
    own_sizes[i] = x.sizes(lead, split);
    labels += own;
  }
  const Term product = matmul(matrices[0], matrices[1], true);
  if (own_sizes[0].static_count() == 1 && own_sizes[1].static_count() == 1) return {product, labels};
  return {product.reshape(product.ints({product.sizes(0, lead), own_sizes[0], own_sizes[1]})), labels};
}

// Replaces the ellipsis, if there is one, by `axes` labels.
std::string expand(std::string_view text, int64_t axes) {
  std::string labels(text);
  const size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  require(std::ranges::all_of(labels, is_letter) && (dots == std::string::npos || axes >= 0),
          "its equation is malformed");
  if (dots != std::string::npos) labels.insert(dots, kEllipsisLabels.substr(static_cast<size_t>(kMaxRank - axes)));
  return labels;
}

}  // namespace

Term einsum(std::string_view formula, std::span<const Term> inputs) {
  const std::string equation = filter(formula, " ", false);
  const size_t arrow = equation.find("->");
  std::string_view rest = std::string_view(equation).substr(0, arrow);
  require(std::ranges::count(rest, ',') + 1 == std::ssize(inputs), "its equation needs a term for each input");
  std::vector<Labelled> operands;
  std::string all;
  for (const Term& input : inputs) {
    const std::string_view text = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    const std::string labels = expand(text, has(text, '.') ? input.rank() + 3 - std::ssize(text) : 0);
    require(!input.type().shape || input.rank() == std::ssize(labels), "its equation does not fit an input's axes");
    all += labels;
    operands.push_back(take_diagonals({input, labels}));
  }

  std::string output = filter(kEllipsisLabels, all, true);
  if (arrow != std::string::npos) {
    output = expand(std::string_view(equation).substr(arrow + 2), std::ssize(output));
  } else {
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(all, label) == 1) output += label;
    }
  }
  require(filter(output, all, false).empty(), "its output has a label that no input has");

  Labelled result = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    result = contract(result, operands[i], needed);
  }
  return arrange(keep_only(result, output), output);
}

}  // namespace oarlock
