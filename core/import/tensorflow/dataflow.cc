// TensorFlow 1's control flow, which is spelt with Switch and Merge, as the IR's If and Loop.
#include <algorithm>
#include <utility>

#include "core/import/tensorflow/recurrent.h"
#include "core/import/tensorflow/scope.h"

namespace oarlock::tensorflow {
namespace {

// An index that is out of range picks the last side.
std::optional<Edge> known_side(Term condition, const std::vector<Edge>& sides) {
  const std::optional<double> index = condition.number();
  if (!index) return std::nullopt;
  return *index >= 0 && *index < static_cast<double>(sides.size()) ? sides[static_cast<size_t>(*index)] : sides.back();
}

}  // namespace

std::optional<bool> known_condition(Term condition) {
  const std::optional<double> number = condition.number();
  return number ? std::optional(*number != 0) : std::nullopt;
}

Terms add_while(Region& region, const Terms& initial, const std::vector<bool>& is_fixed,
                FunctionRef<Term(Region&, const Terms&)> condition, FunctionRef<Terms(Region&, const Terms&)> step) {
  const auto changing = [&](const Terms& all) {
    Terms some;
    for (size_t i = 0; i < all.size(); ++i) {
      if (!is_fixed[i]) some.push_back(all[i]);
    }
    return some;
  };
  const auto with_fixed = [&](Region& where, const Terms& some) {
    Terms all;
    auto next = some.begin();
    for (size_t i = 0; i < initial.size(); ++i) all.push_back(is_fixed[i] ? where.adopt(initial[i]) : *next++);
    return all;
  };
  const auto is_whole = [](const Terms& terms) { return std::ranges::all_of(terms, [](Term term) { return !!term; }); };

  const Terms carried = changing(initial);
  const Term enters = condition(region, initial);
  if (!enters || !is_whole(carried)) return {};
  if (carried.empty() || known_condition(enters) == false) return initial;
  const auto advance = [&](Region& body, const Terms& values) {
    const Terms all = step(body, with_fixed(body, values));
    require(all.size() == initial.size(), "its body gives a different number of values than it takes");
    const Terms next = changing(all);
    return is_whole(next) ? next : Terms();
  };

  Terms last;
  // A recurrent layer collects its results in a list.
  if (std::ranges::any_of(carried, [](Term term) { return term.type().is_list; })) {
    Region body(region.builder().evaluator(), &region);
    LoopStep first{body, carried};
    for (const Term& term : carried) first.variables.push_back(body.add_input(term.type()));
    first.condition = condition(body, with_fixed(body, first.variables));
    first.next = advance(body, first.variables);
    if (first.condition && !first.next.empty()) last = as_recurrent_layer(region, first);
  }
  if (last.empty()) {
    last = region.loop({}, enters, carried, [&](Region& body, Term, const Terms& values) {
      Terms next = advance(body, values);
      if (!next.empty()) next.insert(next.begin(), condition(body, with_fixed(body, next)));
      return next;
    });
  }
  return last.empty() ? last : with_fixed(region, last);
}

// The Merge's inputs in the order of their sides, or none if they are not the sides of one condition.
std::vector<Edge> Scope::sides_of(NodeId merge) const {
  const std::vector<Edge>& inputs = body_[merge].inputs;
  const Edge condition = body_.context(body_.context_of(inputs[0])).condition;
  std::vector<Edge> sides(inputs.size());
  for (const Edge input : inputs) {
    const Context& context = body_.context(body_.context_of(input));
    if (context.is_loop || context.condition != condition || context.side >= sides.size()) return {};
    if (std::exchange(sides[context.side], input).node != kNoNode) return {};
  }
  return sides;
}

std::vector<NodeId> Scope::merge_prerequisites(NodeId merge) {
  const std::vector<Edge>& inputs = body_[merge].inputs;
  if (inputs.size() == 1) return {inputs[0].node};
  const std::vector<Edge> sides = sides_of(merge);
  if (sides.empty()) return {};
  const Edge condition = body_.context(body_.context_of(inputs[0])).condition;
  if (!is_converted(condition.node)) return {condition.node};
  const std::optional<Edge> side = known_side(get(condition), sides);
  return side ? std::vector{side->node} : std::vector<NodeId>();
}

// What the Merges give if the side is `first_side` or a later one.
Terms Scope::convert_sides(Region& region, Term condition, const std::vector<NodeId>& merges, size_t first_side) {
  const auto convert_side = [&](Region& body, size_t side) {
    Scope scope(*this, body_.context_of(sides_of(merges[0])[side]), body);
    Terms terms;
    for (const NodeId merge : merges) terms.push_back(scope.get(sides_of(merge)[side]));
    return terms;
  };
  if (first_side + 1 == body_[merges[0]].inputs.size()) return convert_side(region, first_side);
  const bool is_flag = condition.dtype() == DType::kBool;
  return region.branch(is_flag ? condition : equal(region.adopt(condition), first_side), [&](Region& body, bool holds) {
    return holds == is_flag ? convert_sides(body, condition, merges, first_side + 1) : convert_side(body, first_side);
  });
}

Term Scope::convert_merge(NodeId merge) {
  const std::vector<Edge>& inputs = body_[merge].inputs;
  if (inputs.size() == 1) return get(inputs[0]);
  const std::vector<Edge> sides = sides_of(merge);
  support(!sides.empty(), "inputs that are not the sides of one condition");
  const Term condition = get(body_.context(body_.context_of(inputs[0])).condition);
  if (!condition) return {};
  if (const std::optional<Edge> side = known_side(condition, sides)) return get(*side);

  std::vector<NodeId> merges = body_.siblings(merge);
  std::erase_if(merges, [&](NodeId other) { return sides_of(other).size() != sides.size(); });
  Terms results = convert_sides(region_, condition, merges, 0);
  results.resize(merges.size());
  for (size_t i = 0; i < merges.size(); ++i) set(merges[i], results[i]);
  return results_[merge][0];
}

// A variable goes Enter -> Merge -> Switch, and from there to Exit, or through the body and NextIteration to the Merge.
Term Scope::convert_exit(NodeId exit) {
  const auto merge_behind = [&](Edge edge, size_t output) {
    edge = body_.origin(edge);
    return body_[edge.node].op == "Switch" && edge.output == output ? body_.origin(body_[edge.node].inputs[0]).node
                                                                    : kNoNode;
  };
  const size_t context = body_.context_of(body_[exit].inputs[0]);
  const Context& loop = body_.context(context);
  const NodeId own = merge_behind(body_[exit].inputs[0], 0);
  support(loop.is_loop && loop.condition.node != kNoNode && std::ranges::count(loop.merges, own) > 0,
          "a loop that tf.while_loop did not make");
  if (exits_.contains(own)) return exits_[own];

  Terms initial;
  std::vector<bool> is_fixed;
  for (const NodeId merge : loop.merges) {
    const std::vector<Edge>& inputs = body_[merge].inputs;
    initial.push_back(get(inputs[0]));
    is_fixed.push_back(merge_behind(body_[inputs[1].node].inputs[0], 1) == merge);
    exits_[merge] = {};
  }
  const auto evaluate = [&](Region& region, const Terms& values, bool is_step) {
    Scope scope(*this, context, region);
    for (size_t i = 0; i < values.size(); ++i) scope.set(loop.merges[i], values[i]);
    if (!is_step) return Terms{scope.get(loop.condition)};
    Terms next;
    for (const NodeId merge : loop.merges) next.push_back(scope.get(body_[merge].inputs[1]));
    return next;
  };
  const Terms last = add_while(
      region_, initial, is_fixed,
      [&](Region& region, const Terms& values) { return evaluate(region, values, false)[0]; },
      [&](Region& region, const Terms& values) { return evaluate(region, values, true); });
  for (size_t i = 0; i < last.size(); ++i) exits_[loop.merges[i]] = last[i];
  return exits_[own];
}

}  // namespace oarlock::tensorflow
