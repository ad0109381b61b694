// Constants, variables, function calls, and control flow.
#include <algorithm>

#include "core/graph/ops/numeric.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

Term copy(Call& call) {
  call.ignore({"dtype", "frame_name", "is_constant", "message", "shape", "validate_shape"});
  return call.input(0);
}

Term copy_all(Call& call) { return call.set_outputs(call.passed_inputs()); }

// Scope::convert_merge sees to it that only one side runs.
Term switch_sides(Call& call) {
  call.ignore({"num_outs"});
  return call.set_outputs(Terms(side_count(*call.node().source), call.input(0)));
}

Term constant(Call& call) {
  call.ignore({"dtype"});
  return call.scope().region().constant(call.scope().program().constant(call.attribute("value").tensor()));
}

// A variable never changes, so its handle is its value.
Term variable(Call& call) {
  call.ignore({"allowed_devices", "container", "debug_name", "dtype", "shape", "shared_name"});
  return call.scope().region().constant(call.scope().program().variable(*call.node().source));
}

// Freezing leaves an Assign whose target has become a constant. One with a real variable is refused before this.
Term assign(Call& call) {
  call.ignore({"validate_shape"});
  return call.input(1);
}

// The importer and Scope convert these themselves.
Term handled_elsewhere(Call&) { fail(ErrorCode::kUnsupported, "its use in this place"); }

Terms inline_function(Call& call, std::string_view name, Region& region, const Terms& arguments,
                      bool is_conditional = false) {
  const Function& function = call.scope().program().function(name);
  require(arguments.size() == function.arguments.size(), "its function takes a different number of inputs");
  Scope scope(call.scope().program(), function.body, region, is_conditional || call.scope().is_conditional());
  for (size_t i = 0; i < arguments.size(); ++i) scope.set(function.arguments[i], region.adopt(arguments[i]));
  return scope.get_results(function.results);
}

Term function_call(Call& call) {
  call.ignore({"config", "config_proto", "executor_type"});
  const std::string_view name = call.attribute("f").has_func() ? call.attribute("f").func().name() : call.node().op;
  return call.set_outputs(inline_function(call, name, call.scope().region(), call.passed_inputs()));
}

Term truth_of(Term value) {
  if (!value || value.dtype() == DType::kBool) return value;
  return less(0, value.type().shape && value.rank() > 0 ? value.count() : value.unary(op::UnaryKind::kAbs));
}

// Runs the first function whose condition holds, and the last if none does. Input 0 is what the conditions test.
Terms choose(Call& call, Region& region, std::span<const Term> conditions, std::span<const std::string_view> functions,
             bool is_conditional = false) {
  while (!conditions.empty() && known_condition(conditions[0]) == false) {
    conditions = conditions.subspan(1);
    functions = functions.subspan(1);
  }
  if (conditions.empty() || known_condition(conditions[0]) == true) {
    return inline_function(call, functions[0], region, call.passed_inputs(1), is_conditional);
  }
  return region.branch(conditions[0], [&](Region& body, bool side) {
    return side ? choose(call, body, {}, functions, true)
                : choose(call, body, conditions.subspan(1), functions.subspan(1), true);
  });
}

Term if_else(Call& call) {
  call.ignore({"output_shapes"});
  const Term conditions[] = {truth_of(call.input(0))};
  const std::string_view functions[] = {call.attribute("then_branch").func().name(),
                                        call.attribute("else_branch").func().name()};
  return call.set_outputs(choose(call, call.scope().region(), conditions, functions));
}

Term switch_case(Call& call) {
  call.ignore({"output_shapes"});
  const auto& branches = call.attribute("branches").list().func();
  support(!branches.empty() && branches.size() <= kMostBranches, "fewer than 1 or more than 50 branches");
  Terms conditions;
  std::vector<std::string_view> functions;
  for (const proto::FunctionName& branch : branches) {
    conditions.push_back(equal(call.input(0), functions.size()));
    functions.emplace_back(branch.name());
  }
  conditions.pop_back();
  return call.set_outputs(choose(call, call.scope().region(), conditions, functions));
}

Term while_loop(Call& call) {
  call.ignore({"output_shapes"});
  const std::string& step = call.attribute("body").func().name();
  const std::string& test = call.attribute("cond").func().name();
  const Function& function = call.scope().program().function(step);
  require(function.results.size() == call.input_count() && function.arguments.size() == call.input_count(),
          "its body has a different number of variables");
  std::vector<bool> is_fixed;
  for (size_t i = 0; i < call.input_count(); ++i)
    is_fixed.push_back(function.body.origin(function.results[i]).node == function.arguments[i]);
  const auto condition = [&](Region& region, const Terms& values) {
    const Terms results = inline_function(call, test, region, values);
    require(results.size() == 1, "its condition must give one value");
    return truth_of(results[0]);
  };
  return call.set_outputs(
      add_while(call.scope().region(), call.passed_inputs(), is_fixed, condition,
                [&](Region& region, const Terms& values) { return inline_function(call, step, region, values); }));
}

// Whether an input of the model is among what the users of `node` read, up to `steps` users away.
bool meets_input(const Body& body, const BodyNode& node, int steps) {
  const auto is_input = [&](Edge edge) {
    const BodyNode& source = body[body.origin(edge).node];
    return source.op.empty() || source.op.starts_with("Placeholder");
  };
  for (const NodeId id : body.needed()) {
    const std::vector<Edge>& inputs = body[id].inputs;
    if (std::ranges::none_of(inputs, [&](Edge edge) { return &body[edge.node] == &node; })) continue;
    for (const Edge edge : inputs) {
      if (is_input(edge) || (body[edge.node].op == "Sub" && std::ranges::any_of(body[edge.node].inputs, is_input)))
        return true;
    }
    if (steps > 1 && meets_input(body, body[id], steps - 1)) return true;
  }
  return false;
}

// Results must be repeatable, so this is only for the dropout that a caller turns off, by a flag or by its rate.
Term random_uniform(Call& call) {
  constexpr int kStepsToRate = 3;  // The values are scaled, shifted, then compared with the rate or added to it.
  const bool is_dropout = call.node().name().find("dropout") != std::string::npos;
  support(call.scope().is_conditional() || (is_dropout && meets_input(call.scope().body(), call.node(), kStepsToRate)),
          "random values that no input turns off");
  call.ignore({"seed", "seed2"});
  return call.input(0).apply(op::Random{false, std::make_shared<std::atomic<uint32_t>>()}).cast(call.dtype("dtype"));
}

constexpr Conversion kConversions[] = {
    {"Assign", assign},
    {"Case", switch_case},
    {"CheckNumerics", copy},
    {"Const", constant},
    {"EnsureShape", copy},
    {"Enter", copy},
    {"Exit", handled_elsewhere},
    {"Identity", copy},
    {"IdentityN", copy_all},
    {"If", if_else},
    {"LoopCond", copy},
    {"Merge", handled_elsewhere, "output value_index"},
    {"NextIteration", copy},
    {"PartitionedCall", function_call},
    {"Placeholder", handled_elsewhere},
    {"PlaceholderWithDefault", copy},
    {"PreventGradient", copy},
    {"RandomUniform", random_uniform},
    {"ReadVariableOp", copy},
    {"Snapshot", copy},
    {"StatefulPartitionedCall", function_call},
    {"StatelessCase", switch_case},
    {"StatelessIf", if_else},
    {"StatelessWhile", while_loop},
    {"StopGradient", copy},
    {"Switch", switch_sides, "output_false output_true"},
    {"VarHandleOp", variable},
    {"Variable", variable},
    {"VariableV2", variable},
    {"While", while_loop},
    {"_SwitchN", switch_sides},
};

}  // namespace

std::span<const Conversion> control_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
