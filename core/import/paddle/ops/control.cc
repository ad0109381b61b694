// Loops, branches and arrays of tensors.
#include <algorithm>

#include "core/graph/ops/lists.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using Names = std::vector<std::string_view>;

// A body's other variables are its own.
Names variables_changed(Call& call) {
  Names names = names_of(call.source()).writes;
  const auto listed = std::ranges::find(call.source().outputs, "Out", &Slot::name);
  std::erase_if(names, [&](std::string_view name) {
    if (call.block().holds(name) || call.block().variable(name).item_type) return false;
    return listed == call.source().outputs.end() || std::ranges::count(listed->variables, name) == 0;
  });
  return names;
}

// What a variable holds until a body writes it.
Term placeholder(Region& region, const TensorType& type) {
  if (type.is_list) return region.constant(Tensor::list(type.dtype, {}));
  Shape shape = type.shape.value_or(Shape{0});
  std::ranges::replace(shape, kUnknownDim, 0);
  return region.constant(Tensor::zeros(type.dtype, {})).expand(region.constant(Tensor::from_ints(shape.span())));
}

// Paddle fills a variable that is not yet defined with a number of any type.
Term retyped(Region& region, Term value, const TensorType& type) {
  if (value.type().is_list != type.is_list) return placeholder(region, type);
  if (!type.is_list) return value.cast(type.dtype);
  const Tensor known = value.constant();
  return known.defined() && known.items().empty() ? placeholder(region, type) : value;
}

Terms flatten(const std::vector<Sequences>& values) {
  Terms terms;
  for (const Sequences& value : values) {
    terms.push_back(value.rows);
    terms.insert(terms.end(), value.levels.begin(), value.levels.end());
  }
  return terms;
}

std::vector<Sequences> unflatten(const Terms& terms, std::vector<Sequences> like) {
  auto next = terms.begin();
  for (Sequences& value : like) {
    value.rows = *next++;
    for (Term& level : value.levels) level = *next++;
  }
  return like;
}

void set_all(Call& call, const Names& names, const std::vector<Sequences>& values) {
  for (size_t i = 0; i < names.size(); ++i) call.set_variable(names[i], values[i]);
}

// Makes a loop's first value and its next agree in type and levels. Returns whether the first was already right.
bool reconcile(Region& region, Sequences& first, Sequences& next) {
  const TensorType type = next.rows.type();
  const bool has_type = first.rows.dtype() == type.dtype && first.rows.type().is_list == type.is_list;
  const bool has_levels = first.levels.size() <= next.levels.size();
  if (!has_type) first.rows = retyped(region, first.rows, type);
  first.levels.resize(std::min(first.levels.size(), next.levels.size()));
  next.levels.resize(first.levels.size());
  return has_type && has_levels;
}

void loop(Call& call) {
  constexpr int kAttempts = 8;
  Call::require(call.source().bodies.size() == 1, "it must have one body");
  call.ignore({"X"});
  Block& block = call.block();
  const Term condition = call.term("Condition");
  const std::string& condition_name = std::ranges::find(call.source().inputs, "Condition", &Slot::name)->variables[0];
  const Names names = variables_changed(call);
  std::vector<Sequences> state;
  for (const std::string_view name : names) {
    const Variable& variable = block.variable(name);
    const bool is_defined = block.holds(name) || variable.item_type;
    state.push_back(is_defined ? block.get(name)
                               : Sequences{placeholder(block.region(), variable.declared.value_or(TensorType{}))});
    // An array that starts empty takes its levels from what the body writes. Any that it does not need are dropped.
    if (const Tensor known = state.back().rows.constant(); known.is_list() && known.items().empty()) {
      state.back().levels.assign(block.most_levels(), block.region().constant(Tensor::list(DType::kInt64, {})));
    }
  }
  const auto build = [&](Region& body, Term, const Terms& carried) {
    Block inner(block, body);
    std::vector<Sequences> values = unflatten(carried, state);
    for (size_t i = 0; i < names.size(); ++i) inner.set(names[i], values[i]);
    inner.add_body(call.source().bodies[0]);
    bool is_settled = true;
    for (size_t i = 0; i < names.size(); ++i) {
      values[i] = inner.get(names[i]);
      is_settled &= reconcile(block.region(), state[i], values[i]);
    }
    values.insert(values.begin(), Sequences{inner.get(condition_name).rows.reshape(Dims())});
    return is_settled ? flatten(values) : Terms();
  };
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Terms results = block.region().loop({}, condition, flatten(state), build);
    if (!results.empty()) return set_all(call, names, unflatten(results, state));
  }
  Call::unsupported("a variable whose type changes from one iteration to the next");
}

// `side` gives a value for each result. The false side may leave some out, and takes the true side's types.
std::vector<Sequences> choose(Call& call, Term condition, FunctionRef<std::vector<Sequences>(Region&, bool)> side) {
  std::vector<Sequences> like;
  const Terms results = call.block().region().branch(condition, [&](Region& body, bool is_true) {
    std::vector<Sequences> values = side(body, is_true);
    if (is_true) like = values;
    for (size_t i = 0; i < values.size(); ++i) {
      Call::require(static_cast<bool>(like[i].rows), "its body does not write all its outputs");
      const TensorType type = like[i].rows.type();
      values[i].rows = values[i].rows ? retyped(body, body.adopt(values[i].rows), type) : placeholder(body, type);
      values[i].levels.resize(like[i].levels.size(), placeholder(body, {DType::kInt64, Shape{1}, type.is_list}));
    }
    return flatten(values);
  });
  Call::require(!results.empty(), "it has no outputs");
  return unflatten(results, like);
}

void branch(Call& call) {
  call.ignore({"Input"});
  const std::vector<std::vector<Operator>>& bodies = call.source().bodies;
  Call::require(bodies.size() == 1 || bodies.size() == 2, "it must have one or two bodies");
  Term condition;
  if (call.flag("is_scalar_condition")) {
    condition = call.term("Cond");
  } else {
    // The body runs unless an input is empty.
    Terms counts;
    for (const Term& input : call.terms(call.has_input("Input") ? "Input" : "Cond")) counts.push_back(input.count());
    call.ignore({"Cond"});
    condition = less(0, join(counts, 0).reduce(op::ReduceKind::kMin, {}, true));
  }
  const Names names = variables_changed(call);
  set_all(call, names, choose(call, condition, [&](Region& body, bool is_true) {
            Block inner(call.block(), body);
            if (is_true || bodies.size() == 2) inner.add_body(bodies[is_true ? 0 : 1]);
            std::vector<Sequences> values;
            for (const std::string_view name : names) {
              values.push_back(inner.holds(name) || inner.variable(name).item_type ? inner.get(name) : Sequences());
            }
            return values;
          }));
}

void select_input(Call& call) {
  const std::vector<Sequences> options = call.all_sequences("X", 0);
  if (options.size() != 2) Call::unsupported("a choice among ", options.size(), " inputs");
  const auto side = [&](Region& body, bool is_true) {
    Sequences value = options[is_true ? 1 : 0];
    value.rows = body.adopt(value.rows);
    return std::vector{value};
  };
  call.set_sequences("Out", choose(call, call.term("Mask").cast(DType::kBool), side)[0]);
}

// Nothing is written: an array that is read first is empty.
void create_array(Call& call) {
  call.ignore({"dtype"});
  Call::require(call.output_count("Out") == 1, "it must have one output");
  call.set_sequences("Out", call.block().get(call.source().outputs[0].variables[0]));
}

void write_to_array(Call& call) {
  Call::require(call.output_count("Out") == 1, "it must have one output");
  const Sequences item = call.sequences("X", 0);
  const Term position = call.term("I").flat();
  Sequences array =
      call.has_input("Array") ? call.sequences("Array", 0) : call.block().get(call.source().outputs[0].variables[0]);
  if (const Tensor known = array.rows.constant(); known.is_list() && known.items().empty()) {
    array = {position.ints({0}), Terms(item.levels.size(), position.ints({0}))};
  }
  array.rows = array.rows.apply(op::ListScatter{}, {position, item.rows});
  array.levels.resize(std::min(array.levels.size(), item.levels.size()));
  for (size_t i = 0; i < array.levels.size(); ++i) {
    array.levels[i] = array.levels[i].apply(op::ListScatter{}, {position, item.levels[i]});
  }
  call.set_sequences("Out", array);
}

void read_from_array(Call& call) {
  const Term position = call.term("I");
  Sequences item = call.sequences("X", 0);
  item.rows = item.rows.apply(op::ListAt{}, {position});
  for (Term& level : item.levels) level = level.apply(op::ListAt{}, {position}).flat();
  call.set_sequences("Out", item);
}

void pop_from_array(Call& call) {
  const Term array = call.term("X");
  const Term position = array.ints({call.integer("index", -1)});
  call.set_sequences("Rest", {array.apply(op::ListErase{}, {position})});
  call.set_optional("Out", array.apply(op::ListAt{}, {position}));
}

void array_length(Call& call) { call.set_output("Out", call.term("X").apply(op::ListLength{})); }

void join_array(Call& call) {
  call.set_output("Out", call.term("X").apply(op::ListConcat{call.integer("axis", 0), call.flag("use_stack")}));
}

Term items_where(Call& call, bool side) {
  if (call.integer("level", 0) != 0) Call::unsupported("a level other than 0");
  const Term mask = call.term("Mask").cast(DType::kBool).flat();
  return positions_of(side ? mask : mask.unary(op::UnaryKind::kNot));
}

void split_by_mask(Call& call) {
  const Sequences x = call.sequences("X", 0);
  call.set_sequences("OutTrue", x.select(items_where(call, true)));
  call.set_sequences("OutFalse", x.select(items_where(call, false)));
}

void merge_by_mask(Call& call) {
  call.ignore({"X"});
  const Term order = join({items_where(call, true), items_where(call, false)}, 0);
  const Term places = sorting_order(order);
  const Sequences both = append_sequences({call.sequences("InTrue", 0), call.sequences("InFalse", 0)});
  call.set_sequences("Out", both.select(places));
}

constexpr Conversion kConversions[] = {
    {"while", loop},
    {"conditional_block", branch},
    {"conditional_block_infer", branch},
    {"select_input", select_input},
    {"create_array", create_array},
    {"write_to_array", write_to_array},
    {"read_from_array", read_from_array},
    {"array_pop", pop_from_array},
    {"lod_array_length", array_length},
    {"tensor_array_to_tensor", join_array},
    {"split_lod_tensor", split_by_mask},
    {"merge_lod_tensor", merge_by_mask},
    {"merge_lod_tensor_infer", merge_by_mask},
};

}  // namespace

std::span<const Conversion> control_conversions() { return kConversions; }

}  // namespace oarlock::paddle
