#include <array>
#include <cmath>

#include "core/backends/reference/kernel.h"
#include "core/base/limits.h"
#include "core/graph/ops/sequence.h"

namespace oarlock::reference {
namespace {

struct Path {
  size_t sample;
  int64_t node;
  float score;
  int64_t candidate = -1;  // Set while `node` is still the parent of a node that has no number yet.
};
using Paths = std::vector<Path>;

Paths read_paths(const Tensor& tensor, size_t samples, int64_t nodes) {
  Paths paths;
  for (size_t i = 0; i < tensor.size(); i += op::kPathColumns) {
    const double* row = tensor.data<double>() + i;
    const bool is_valid = row[0] >= 0 && row[0] < static_cast<double>(samples) && row[1] >= -1 &&
                          row[1] < static_cast<double>(nodes) && !std::isnan(row[2]);
    if (!is_valid) fail(ErrorCode::kInvalidArgument, "a path is not part of this search");
    paths.push_back({static_cast<size_t>(row[0]), static_cast<int64_t>(row[1]), static_cast<float>(row[2])});
  }
  return paths;
}

std::vector<Paths> by_sample(const Paths& paths, size_t samples) {
  std::vector<Paths> groups(samples);
  for (const Path& path : paths) groups[path.sample].push_back(path);
  return groups;
}

void keep_best(Paths& paths, int64_t count) {
  std::ranges::stable_sort(paths, std::greater(), &Path::score);
  if (std::ssize(paths) > count) paths.resize(static_cast<size_t>(count));
}

void narrow(int64_t width, Paths& live, Paths& ended, float& floor) {
  if (live.empty()) return;
  keep_best(live, width);
  std::erase_if(ended, [&](const Path& path) { return path.score < live.back().score; });
  for (const Path& path : ended) floor = std::min(floor, path.score);
  if (std::ssize(ended) >= width && floor >= live.front().score) live.clear();
}

void beam_step(const op::BeamStep& op, const Call& call) {
  const size_t samples = call.inputs[4].size();
  const int64_t nodes = *call.inputs[5].data<int64_t>();
  std::vector<Paths> live(samples);
  std::vector<Paths> ended = by_sample(read_paths(call.inputs[3], samples, nodes), samples);
  int64_t candidate = 0;
  for (const Path& path : read_paths(call.inputs[2], samples, nodes)) {
    for (int64_t k = 0; k < call.inputs[0].shape()[1]; ++k, ++candidate) {
      const float score = path.score + call.inputs[0].data<float>()[candidate];
      if (!(score > -INFINITY)) continue;
      (call.inputs[1].data<bool>()[candidate] ? ended : live)[path.sample].push_back(
          {path.sample, path.node, score, candidate});
    }
  }
  const Tensor floors = call.inputs[4].clone();
  for (size_t n = 0; n < samples; ++n) narrow(op.width, live[n], ended[n], floors.data<float>()[n]);

  std::vector<int64_t> candidates;
  std::vector<int64_t> parents;
  const auto write = [&](const std::vector<Paths>& groups) {
    std::vector<double> rows;
    for (const Paths& paths : groups) {
      for (Path path : paths) {
        if (path.candidate >= 0) {
          candidates.push_back(path.candidate);
          parents.push_back(path.node);
          path.node = nodes + std::ssize(parents) - 1;
        }
        rows.insert(rows.end(), {static_cast<double>(path.sample), static_cast<double>(path.node), path.score});
      }
    }
    return Tensor::from<double>({std::ssize(rows) / op::kPathColumns, op::kPathColumns}, rows);
  };
  call.set_output(0, write(live));
  call.set_output(1, write(ended));
  call.set_output(2, floors);
  call.set_output(3, Tensor::from_ints(candidates));
  call.set_output(4, Tensor::from_ints(parents));
}

void beam_paths(const op::BeamPaths& op, const Call& call) {
  const std::span<const int64_t> parents = call.inputs[1].values<int64_t>();
  const size_t samples = call.inputs[2].size();
  std::vector<int64_t> nodes;
  Charge room;  // Every path may be as long as the whole tree.
  std::vector<int64_t> path_offsets = {0};
  std::vector<int64_t> sample_offsets = {0};
  std::vector<float> scores;
  for (Paths& paths : by_sample(read_paths(call.inputs[0], samples, std::ssize(parents)), samples)) {
    keep_best(paths, op.results);
    for (const Path& path : paths) {
      for (int64_t node = path.node; node >= 0; node = parents[static_cast<size_t>(node)]) {
        if (parents[static_cast<size_t>(node)] >= node) fail(ErrorCode::kInvalidArgument, "a node precedes its parent");
        nodes.push_back(node);
      }
      std::reverse(nodes.begin() + static_cast<ptrdiff_t>(path_offsets.back()), nodes.end());
      room.add(nodes.size() - static_cast<size_t>(path_offsets.back()), sizeof(int64_t));
      path_offsets.push_back(std::ssize(nodes));
      scores.push_back(path.score);
    }
    sample_offsets.push_back(std::ssize(scores));
  }
  call.set_output(0, Tensor::from_ints(nodes));
  call.set_output(1, Tensor::from_ints(path_offsets));
  call.set_output(2, Tensor::from_ints(sample_offsets));
  call.set_output(3, Tensor::from<float>({std::ssize(scores)}, scores));
}

constexpr std::array kKernels = {kKernel<op::BeamStep, beam_step>, kKernel<op::BeamPaths, beam_paths>};

}  // namespace

std::span<const Kernel> beam_search_kernels() { return kKernels; }

}  // namespace oarlock::reference
