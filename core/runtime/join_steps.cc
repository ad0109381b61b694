#include "core/runtime/join_steps.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace oarlock {
namespace {

constexpr size_t kMaxReads = 4;
// A value with several readers has to wait until those are one step, and such values nest.
constexpr int kRounds = 3;

// A step's only output.
struct Link {
  ValueId value;
  size_t producer;
  int64_t elements;
  size_t reads = 0;
  std::array<size_t, kMaxReads> readers = {};
};

// Those that only steps read. The largest come first, since they gain most from staying in the cache.
std::vector<Link> find_links(const HostPlan& plan, const Graph& graph, std::span<const uint32_t> reads) {
  std::vector<Link> links;
  links.reserve(plan.instructions.size());
  std::vector<size_t> link_of(reads.size(), SIZE_MAX);
  for (size_t index = 0; index < plan.instructions.size(); ++index) {
    const Instruction& instruction = plan.instructions[index];
    if (!instruction.step) continue;
    for (const ValueId input : instruction.inputs) {
      if (link_of[input] == SIZE_MAX) continue;
      Link& link = links[link_of[input]];
      link.readers[link.reads++] = index;
    }
    const std::vector<ValueId>& outputs = graph.nodes[instruction.nodes[0]].outputs;
    if (outputs.size() != 1 || reads[outputs[0]] > kMaxReads) continue;
    link_of[outputs[0]] = links.size();
    links.push_back({outputs[0], index, plan.values[outputs[0]].type.shape->count()});
  }
  std::erase_if(links, [&](const Link& link) { return link.reads == 0 || link.reads != reads[link.value]; });
  std::ranges::sort(links, [](const Link& a, const Link& b) {
    return a.elements != b.elements ? a.elements > b.elements : a.producer < b.producer;
  });
  return links;
}

void take_over(Instruction& reader, Instruction& producer, ValueId link) {
  bool is_first = true;
  for (const ValueId input : std::exchange(reader.inputs, {})) {
    if (input != link) {
      reader.inputs.push_back(input);
    } else if (std::exchange(is_first, false)) {
      reader.inputs.append(producer.inputs);
    }
  }
  producer.nodes.append(reader.nodes);
  reader.nodes = std::move(producer.nodes);
  producer = {};
}

}  // namespace

void join_steps(HostPlan& plan, const Graph& graph, std::span<const uint32_t> reads) {
  std::vector<Instruction>& instructions = plan.instructions;
  std::vector<size_t> absorbed_by(instructions.size());
  std::iota(absorbed_by.begin(), absorbed_by.end(), size_t{0});
  const auto owner_of = [&](size_t index) {
    while (absorbed_by[index] != index) index = absorbed_by[index];
    return index;
  };
  std::vector<Link> waiting = find_links(plan, graph, reads);
  for (int round = 0; round < kRounds; ++round) {
    for (const Link& link : std::exchange(waiting, {})) {
      const size_t reader = owner_of(link.readers[0]);
      const auto is_reader = [&](size_t index) { return owner_of(index) == reader; };
      if (!std::ranges::all_of(std::span(link.readers).first(link.reads), is_reader)) {
        waiting.push_back(link);
      } else if (instructions[reader].step->absorb(*instructions[link.producer].step, link.value, link.reads)) {
        take_over(instructions[reader], instructions[link.producer], link.value);
        absorbed_by[link.producer] = reader;
      }
    }
  }
  std::erase_if(instructions, [](const Instruction& instruction) { return instruction.nodes.empty(); });
}

}  // namespace oarlock
