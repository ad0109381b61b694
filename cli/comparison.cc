#include "cli/comparison.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/console.h"

namespace oarlock::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double error_of(const Tensor& actual, const Tensor& expected) {
  if (expected.is_list()) return worst_error(actual.items(), expected.items());
  if (actual.shape() != expected.shape()) return kInfinity;
  double largest = 0;
  double difference = 0;
  const size_t size = expected.size();
  for (size_t i = 0; i < size; ++i) {
    const double got = actual.value(i);
    const double wanted = expected.value(i);
    if (std::isfinite(got) && std::isfinite(wanted)) {
      largest = std::max(largest, std::abs(wanted));
      difference = std::max(difference, std::abs(got - wanted));
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return kInfinity;
    }
  }
  return difference == 0 ? 0 : difference / largest;
}

// The reference's tensors that cross the graph before a node.
struct Cut {
  size_t node;
  std::vector<Tensor> tensors;
  double error = 0;
};

}  // namespace

double worst_error(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  if (actual.size() != expected.size()) return kInfinity;
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) worst = std::max(worst, error_of(actual[i], expected[i]));
  return worst;
}

// To ask for every inner tensor at once would undo the fusions that are under test. So the fast path is compiled from
// the start up to one cut at a time, while the reference goes on from cut to cut. The cuts are evenly spaced until one
// differs, and then halve the stretch before it.
Comparison compare_with_reference(const Graph& graph, size_t node_count, const Model& whole,
                                  const std::vector<Tensor>& inputs, double tolerance) {
  constexpr size_t kEvenCuts = 16;
  Progress progress("comparing");
  const std::vector<Tensor> outputs = run_model(whole, inputs);
  const auto follow = [&](const Cut& from, size_t node) {
    return Cut{node, run_model(graph.compile(from.node, node, true), from.tensors)};
  };
  const auto compare_at = [&](const Cut& from, size_t node) {
    Cut cut = follow(from, node);
    cut.error = worst_error(node == node_count ? outputs : run_model(graph.compile(0, node), inputs), cut.tensors);
    return cut;
  };

  const size_t stride = (node_count + kEvenCuts - 1) / kEvenCuts;
  Cut alike = {0, inputs};
  Cut next = compare_at(alike, stride);
  while (next.error <= tolerance && next.node < node_count) {
    progress.set(static_cast<double>(next.node), static_cast<double>(node_count));
    alike = std::move(next);
    next = compare_at(alike, std::min(alike.node + stride, node_count));
  }

  Comparison comparison;
  const std::vector<Tensor> expected = next.node == node_count ? next.tensors : follow(next, node_count).tensors;
  for (size_t i = 0; i < outputs.size(); ++i) {
    comparison.outputs.push_back({whole.outputs()[i].name, error_of(outputs[i], expected[i])});
  }
  if (next.error <= tolerance || node_count == 0) return comparison;
  while (next.node - alike.node > 1) {
    Cut middle = compare_at(alike, (alike.node + next.node) / 2);
    (middle.error <= tolerance ? alike : next) = std::move(middle);
  }
  comparison.first = {alike.node, next.error, alike.error};
  return comparison;
}

}  // namespace oarlock::cli
