// A recurrent group runs its layers once for each step of its input sequences.
#include "core/import/legacy/scope.h"

namespace oarlock::legacy {
namespace {

// The offsets that give the group its steps. All its sequence inputs must have the same.
Term common_offsets(const Scope& outer, const proto::SubModelConfig& group) {
  Term common;
  for (const auto& link : group.in_links()) {
    const std::vector<Term>& levels = outer.flow(link.layer_name()).levels;
    if (levels.empty() || levels[0].id() == common.id()) continue;
    common = !common ? levels[0]
                     : checked(common, equal(common, levels[0]), "its input sequences must have the same lengths");
  }
  expect(static_cast<bool>(common), "one of its inputs must have sequence starts");
  return common;
}

// Upstream never reverses the order of sub-sequences, and models were trained with that.
bool reverses(const proto::SubModelConfig& group, const Sequences& items) {
  return group.reversed() && items.levels.empty();
}

}  // namespace

Sequences boot_memory(const Scope& outer, const proto::MemoryConfig& memory, Term count) {
  if (memory.has_boot_layer_name()) return outer.flow(memory.boot_layer_name()).sequences();
  if (memory.has_boot_with_const_id()) return {count.ints({memory.boot_with_const_id()}).expand(count)};
  const int64_t width = to_size(outer.request().topology.layer(memory.link_name()).size());
  const Term row =
      memory.has_boot_bias_parameter_name()
          ? activate(outer.parameter(memory.boot_bias_parameter_name(), {1, width}), memory.boot_bias_active_type())
          : count.scalar(0, DType::kFloat32);
  return {row.expand(count.ints({count, width})).reshape({0, width})};
}

Sequences as_memory(const Flow& flow, const Sequences& previous) {
  Sequences next = flow.sequences();
  expect(next.rows.dtype() == previous.rows.dtype(), "a memory cannot hold both ids and values");
  if (next.rows.rank() != previous.rows.rank()) {
    Shape shape = *previous.rows.type().shape;
    shape[0] = 0;
    next.rows = next.rows.reshape(shape);
  }
  return next;
}

void convert_group(Scope& outer, const proto::SubModelConfig& group) {
  const Term offsets = common_offsets(outer, group);
  StepLoop loop(offsets);
  Scope step(outer, loop.body());
  for (const auto& link : group.in_links()) {
    const Flow& source = outer.flow(link.layer_name());
    const Sequences all = source.sequences();
    Flow current =
        all.levels.empty() ? loop.remember(all).previous : loop.input(all.inner(), reverses(group, all.inner()));
    current.has_frame = source.has_frame;
    step.bind(link.link_name(), std::move(current));
  }
  std::vector<std::pair<std::string_view, StepLoop::Memory>> memories;
  for (const auto& memory : group.memories()) {
    if (!outer.needs(memory.link_name())) continue;
    memories.emplace_back(memory.layer_name(), loop.remember(boot_memory(outer, memory, offsets.size(0) - 1)));
    step.bind(memory.link_name(), memories.back().second.previous);
  }

  for (const std::string& name : group.layer_names()) step.convert(name);

  for (const auto& [layer, memory] : memories) loop.update(memory, as_memory(step.flow(layer), memory.previous));
  std::vector<std::pair<std::string_view, Sequences>> outputs;
  for (const auto& link : group.out_links()) {
    if (!outer.needs(link.link_name())) continue;
    outputs.emplace_back(link.link_name(), loop.collect(step.flow(link.layer_name()).sequences()));
  }
  loop.finish();
  for (const auto& [name, collected] : outputs) outer.bind(name, loop.result(collected, reverses(group, collected)));
}

}  // namespace oarlock::legacy
