// Fluid's StaticRNN, and the operators that its DynamicRNN puts around a `while`.
//
// A rank table is held as the sequences' order, longest first, with the levels of offsets down to the ranked one.
#include "core/graph/ops/lists.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

std::span<const std::string> variables_in(const std::vector<Slot>& slots, std::string_view name) {
  const auto found = std::ranges::find(slots, name, &Slot::name);
  return found == slots.end() ? std::span<const std::string>() : found->variables;
}

// Within the body, the name of each input and output stands for one step of it.
void static_rnn(Call& call) {
  Call::require(call.source().bodies.size() == 1, "it must have one body");
  call.ignore({"parameters", "has_states", "is_train"});
  const Terms inputs = call.terms("inputs");
  const Terms initial = call.has_input("initial_states") ? call.terms("initial_states") : Terms();
  const std::vector<std::string> previous = call.texts("ex_states");
  const std::vector<std::string> next = call.texts("states");
  const std::span<const std::string> input_names = variables_in(call.source().inputs, "inputs");
  const std::span<const std::string> output_names = variables_in(call.source().outputs, "outputs");
  Call::require(!inputs.empty() && !output_names.empty(), "it needs an input and an output");
  Call::require(previous.size() == initial.size() && next.size() == initial.size(), "a state has no initial value");
  // A block keeps only views of names, so these have to be the program's own.
  const auto previous_names = std::ranges::find(call.source().attributes, "ex_states", &Attribute::name);
  const bool reverse = call.flag("reverse");
  Term steps = inputs[0].size(0);
  for (const Term& input : inputs) steps = checked(steps, equal(input.size(0), steps), "its inputs differ in length");

  const auto build = [&](Region& body, Term iteration, const Terms& states) {
    Block inner(call.block(), body);
    const Term step = reverse ? -1 - iteration : iteration;
    for (size_t i = 0; i < inputs.size(); ++i) inner.set(input_names[i], {body.adopt(inputs[i]).gather(step)});
    for (size_t i = 0; i < states.size(); ++i) inner.set(previous_names->texts[i], {states[i]});
    inner.add_body(call.source().bodies[0]);
    Terms results = {body.constant(Tensor::scalar(true))};
    for (const std::string& name : next) results.push_back(inner.get(name).rows);
    for (const std::string& name : output_names) results.push_back(inner.get(name).rows);
    return results;
  };
  const Terms results = call.block().region().loop(steps, {}, initial, build);
  for (size_t i = 0; i < output_names.size(); ++i) {
    const Term stacked = results[initial.size() + i];
    call.set_sequences("outputs", {reverse ? stacked.slice(0, -1, -INT64_MAX, -1) : stacked}, i);
  }
}

void memory_helper(Call& call) {
  call.ignore({"dtype"});
  call.set_output("Out", call.term("X"));
}

Terms step_order(const Sequences& table) { return table.levels.back().apply(op::StepOrder{}, {}, 4); }

void rank_table(Call& call) {
  Terms levels = call.sequences("X").levels;
  const int64_t level = call.integer("level", 0);
  Call::require(level >= 0 && level < std::ssize(levels), "its input has no level ", level);
  levels.resize(static_cast<size_t>(level) + 1);
  call.set_sequences("Out", {step_order({{}, levels})[0], levels});
}

void longest_length(Call& call) { call.set_sequences("Out", {longest_of(call.sequences("RankTable").levels.back())}); }

// Item t of the array holds step t of each sequence that is so long. A step may itself be a sequence.
void split_into_steps(Call& call) {
  const Sequences table = call.sequences("RankTable");
  Sequences items = call.sequences("X", table.levels.size());
  items.levels.erase(items.levels.begin(), items.levels.begin() + std::ssize(table.levels));
  const Terms order = step_order(table);
  items = items.select(checked(order[1], equal(items.count(), order[1].size(0)), "its table is of other sequences"));
  Term bounds = order[3];
  Sequences array;
  for (const Term& level : items.levels) {
    const Sequences own = cut_sequences(level, firsts_of(bounds), ends_of(bounds) + 1);
    bounds = lookup(level, bounds);
    const Term from_zero = own.rows - spread_rows(firsts_of(bounds), own.rows, own.levels[0]);
    array.levels.push_back(from_zero.apply(op::ListSplit{}, {lengths_of(own.levels[0])}));
  }
  array.rows = items.rows.apply(op::ListSplit{}, {lengths_of(bounds)});
  call.set_sequences("Out", array);
}

void join_steps(Call& call) {
  const Sequences table = call.sequences("RankTable");
  const Sequences array = call.sequences("X", 0);
  const Terms order = step_order(table);
  Term bounds = order[3];
  Sequences items{array.rows.apply(op::ListConcat{})};
  for (const Term& level : array.levels) {
    // Each step's offsets start from zero again, so the difference between two steps is no length.
    const Term starts = firsts_of(bounds) + count_to(bounds.size(0) - 1);
    const Term differences = lengths_of(level.apply(op::ListConcat{}).flat());
    items.levels.push_back(offsets_of(cut_sequences(differences, starts, starts + lengths_of(bounds)).rows));
    bounds = lookup(items.levels.back(), bounds);
  }
  const Term is_whole = equal(items.rows.size(0), bounds.slice(0, -1, INT64_MAX));
  items = items.select(checked(order[2], is_whole, "a step must give one item for each sequence"));
  items.levels.insert(items.levels.begin(), table.levels.begin(), table.levels.end());
  call.set_sequences("Out", items);
}

void keep_unfinished(Call& call) {
  const Term lengths = lengths_of(call.sequences("RankTable").levels.back());
  const Term count = less(call.term("I").cast(DType::kInt64).flat(), lengths).cast(DType::kInt64).sum(0, true);
  call.set_sequences("Out", call.sequences("X", 0).head(count));
}

void reorder(Call& call) { call.set_sequences("Out", call.sequences("X", 0).select(call.sequences("RankTable").rows)); }

constexpr Conversion kConversions[] = {
    {"recurrent", static_rnn},
    {"rnn_memory_helper", memory_helper},
    {"lod_rank_table", rank_table},
    {"max_sequence_len", longest_length},
    {"lod_tensor_to_array", split_into_steps},
    {"array_to_lod_tensor", join_steps},
    {"shrink_rnn_memory", keep_unfinished},
    {"reorder_lod_tensor_by_rank", reorder},
};

}  // namespace

std::span<const Conversion> step_loop_conversions() { return kConversions; }

}  // namespace oarlock::paddle
