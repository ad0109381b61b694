#include <algorithm>
#include <cmath>

#include "core/backends/load.h"
#include "core/backends/reference/reference.h"
#include "core/graph/ops/linear.h"
#include "core/graph/ops/recurrent.h"
#include "core/inspect/describe.h"
#include "core/inspect/json.h"
#include "core/runtime/host_profile.h"
#include "core/runtime/resolve.h"

namespace oarlock::inspect {
namespace {

int64_t whole(double count) { return count > 0 ? static_cast<int64_t>(std::min(count, 9e18)) : 0; }

const op::Unary* epilogue_of(const Op& op) {
  if (const auto* conv = op.as<op::Conv>()) return &conv->activation;
  if (const auto* conv = op.as<op::ConvTranspose>()) return &conv->activation;
  if (const auto* matmul = op.as<op::MatMul>()) return &matmul->activation;
  return nullptr;
}

bool has_products(const Node& node) {
  return epilogue_of(node.op) != nullptr || node.op.is<op::Attention>() || node.op.is<op::Recurrent>() ||
         std::ranges::any_of(node.subgraphs,
                             [](const Graph& body) { return std::ranges::any_of(body.nodes, has_products); });
}

// Nothing if it depends on what only a run can tell.
std::optional<double> multiplications_of(const Node& node, std::span<const Value> values) {
  if (!has_products(node)) return 0;
  if (!node.subgraphs.empty()) return std::nullopt;
  for (const ValueId value : {node.inputs[0], node.inputs[1], node.outputs[0]}) {
    if (!values[value].type.is_known()) return std::nullopt;
  }
  const Shape& data = *values[node.inputs[0]].type.shape;
  const Shape& second = *values[node.inputs[1]].type.shape;
  const Shape& result = *values[node.outputs[0]].type.shape;
  const auto product = [](int64_t a, int64_t b) { return static_cast<double>(a) * static_cast<double>(b); };
  if (const auto* matmul = node.op.as<op::MatMul>()) {
    return product(result.count(), data[data.rank() - (matmul->transpose_a ? 2 : 1)]);
  }
  if (const auto* attention = node.op.as<op::Attention>()) {
    return product(result.count(0, 3), second[attention->heads_inner ? 1 : 2]) *
           static_cast<double>(data[3] + result[3]);
  }
  if (node.op.is<op::Recurrent>()) return product(data.count(), second[1]);
  return product((node.op.is<op::Conv>() ? result : data).count(), second.count(1, second.rank()));
}

std::string_view unary_label_of(const op::Unary& unary) {
  const bool is_relu = unary.kind == op::UnaryKind::kClip && unary.alpha == 0 && std::isinf(unary.beta);
  return is_relu ? "Relu" : name_of(unary.kind);
}

// Such as "Conv + bias + Relu".
std::string full_label_of(const Node& node) {
  if (const auto* unary = node.op.as<op::Unary>()) return std::string(unary_label_of(*unary));
  std::string label(label_of(node.op));
  const op::Unary* activation = epilogue_of(node.op);
  if (activation == nullptr) return label;
  if (node.input(op::kBiasInput) != kNoValue) label += " + bias";
  if (node.input(op::kResidualInput) != kNoValue) label += " + residual";
  if (activation->kind != op::UnaryKind::kIdentity) label += concat(" + ", unary_label_of(*activation));
  return label;
}

// The members that every tensor has.
std::string members_of(const std::optional<TensorType>& type) {
  if (!type) return R"("dtype":null,"shape":null,"is_list":false)";
  Array axes;
  for (const int64_t axis : type->shape.value_or(Shape())) axes.add(axis == kUnknownDim ? "null" : concat(axis));
  return concat(R"("dtype":)", Quoted{name_of(type->dtype)}, R"(,"shape":)", type->shape ? concat(axes) : "null",
                R"(,"is_list":)", boolean(type->is_list));
}

Array describe_ports(const std::vector<Port>& ports) {
  Array array;
  for (const Port& port : ports) {
    array.add(
        concat(R"({"name":)", Quoted{port.name}, ',', members_of(port.declared), R"(,"value":)", port.value, '}'));
  }
  return array;
}

Array describe_ports(const std::vector<Outline::NamedType>& ports) {
  Array array;
  for (const auto& [name, type] : ports) array.add(concat(R"({"name":)", Quoted{name}, ',', members_of(type), '}'));
  return array;
}

std::string describe_model(std::string_view format, int64_t parameters, const Array& inputs, const Array& outputs,
                           const Array& unsupported, const Array& nodes) {
  return concat(R"({"format":)", Quoted{format}, R"(,"parameters":)", parameters, R"(,"inputs":)", inputs,
                R"(,"outputs":)", outputs, R"(,"unsupported":)", unsupported, R"(,"nodes":)", nodes, '}');
}

}  // namespace

std::string describe_graph(const Graph& graph, std::string_view format, std::span<const Tensor> inputs) {
  const std::vector<Value> values = inputs.empty() ? graph.values : resolve(graph, inputs, reference::evaluate).values;
  Array nodes;
  for (const Node& node : graph.nodes) {
    Array reads;
    Array outputs;
    for (const ValueId input : node.inputs) {
      if (input != kNoValue && !graph.values[input].constant.defined()) reads.add(concat(input));
    }
    for (const ValueId output : node.outputs) {
      outputs.add(concat('{', members_of(values[output].type), R"(,"value":)", output, '}'));
    }
    const std::optional<double> multiplications = multiplications_of(node, values);
    nodes.add(concat(R"({"name":)", Quoted{node.name}, R"(,"op":)", Quoted{full_label_of(node)}, R"(,"reads":)", reads,
                     R"(,"outputs":)", outputs, R"(,"flops":)",
                     multiplications ? concat(whole(2 * *multiplications)) : "null", '}'));
  }
  return describe_model(format, count_parameters(graph), describe_ports(graph.inputs), describe_ports(graph.outputs),
                        {}, nodes);
}

std::string describe_outline(const Outline& outline) {
  Array unsupported;
  for (const Outline::Lack& lack : outline.unsupported) {
    unsupported.add(concat(R"({"op":)", Quoted{lack.type}, R"(,"count":)", lack.count, R"(,"first_node":)",
                           Quoted{lack.first_node}, R"(,"reason":)", Quoted{lack.reason}, '}'));
  }
  return describe_model(outline.format, whole(outline.parameters), describe_ports(outline.inputs),
                        describe_ports(outline.outputs), unsupported, {});
}

}  // namespace oarlock::inspect
