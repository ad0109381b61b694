#include "core/import/tensorflow/importer.h"

#include <algorithm>
#include <unordered_set>

#include "core/import/message_arena.h"
#include "core/import/tensorflow/call.h"
#include "core/import/tensorflow/tensorflow.text.h"
#include "core/import/text/text_protobuf.h"

namespace oarlock {
namespace tensorflow {
namespace {

enum class Kind : uint8_t { kOther, kGraph, kTextGraph, kSavedModel, kTextSavedModel };

// Takes a field's tag and length from the front of `head`. Returns the length, or nothing if the tag is another.
std::optional<size_t> take_field(std::string_view& head, char tag) {
  if (!head.starts_with(tag)) return std::nullopt;
  size_t length = 0;
  for (size_t i = 1; i < std::min<size_t>(head.size(), 6); ++i) {
    length |= size_t{static_cast<uint8_t>(head[i]) & 0x7FU} << (7 * (i - 1));
    if ((head[i] & 0x80) != 0) continue;
    head.remove_prefix(i + 1);
    return length;
  }
  return std::nullopt;
}

Kind kind_of(const Blob& blob) {
  const std::string bytes = blob.head(4096);
  std::string_view head = bytes;
  if (head.starts_with("\x08\x01")) {
    // The schema's version, then a meta graph that starts with its description.
    head.remove_prefix(2);
    return take_field(head, '\x12') && take_field(head, '\x0a') ? Kind::kSavedModel : Kind::kOther;
  }
  // The first node: its name, then its operator.
  if (take_field(head, '\x0a')) {
    const std::optional<size_t> name = take_field(head, '\x0a');
    if (name && *name < head.size() && head[*name] == '\x12') {
      // A legacy Paddle trainer's config starts alike, but has a message there and not a word.
      head.remove_prefix(*name);
      return take_field(head, '\x12') && head.starts_with('\x0a') ? Kind::kOther : Kind::kGraph;
    }
  }
  const std::string text = text_protobuf_head(blob);
  for (const std::string_view field : {"node", "versions", "library"}) {
    if (text.starts_with(field)) return Kind::kTextGraph;
  }
  return text.starts_with("saved_model_schema_version") || text.starts_with("meta_graphs") ? Kind::kTextSavedModel
                                                                                           : Kind::kOther;
}

// The name that users see, and the tensor's name in the graph.
struct Named {
  std::string name;
  std::string tensor;
};

std::vector<Named> sorted_ports(const google::protobuf::RepeatedPtrField<proto::Signature::Port>& ports) {
  std::map<std::string, std::string> sorted;
  for (const auto& port : ports) sorted[port.key()] = port.value().name();
  std::vector<Named> named;
  for (const auto& [name, tensor] : sorted) named.push_back({name, tensor});
  return named;
}

const proto::Signature& serving_signature(const proto::MetaGraph& meta, bool is_needed) {
  std::vector<const proto::MetaGraph::NamedSignature*> offered;
  for (const auto& signature : meta.signature_def()) {
    if (signature.key() == "serving_default") return signature.value();
    if (!signature.key().starts_with("__saved_model")) offered.push_back(&signature);
  }
  if (offered.size() == 1) return offered[0]->value();
  if (!is_needed) return proto::Signature::default_instance();
  std::string names;
  for (const auto* signature : offered) names += concat(' ', quote(signature->key()));
  fail(ErrorCode::kUnsupported, "the SavedModel has no signature 'serving_default'", names.empty() ? "" : ", only",
       names, "; export it with one, or name the tensors that you want as outputs");
}

class Converter {
 public:
  Converter(proto::Graph& graph, const ModelFiles* saved_model, const ImportOptions& options)
      : graph_(graph),
        saved_model_(saved_model),
        options_(options),
        program_(graph, saved_model),
        body_(graph.node(), false),
        region_(options.evaluate) {}

  Graph run(const proto::Signature& signature) && {
    Scope scope(program_, body_, region_);
    std::vector<std::pair<NodeId, Edge>> fed;
    for (const std::string& name : options_.inputs) {
      const Edge edge = find(name);
      if (!body_[edge.node].op.empty()) fed.emplace_back(body_.add_argument(name, edge), edge);
    }
    const size_t chosen = fed.size();
    for (const Named& input : sorted_ports(signature.inputs())) {
      const Edge edge = body_.find(input.tensor);
      const bool is_free = edge.node != kNoNode && !body_[edge.node].op.empty();
      if (is_free && body_[edge.node].op != "PlaceholderWithDefault")
        fed.emplace_back(body_.add_argument(input.name, edge), edge);
    }
    const std::vector<Named> outputs = choose_outputs(signature);
    std::vector<Edge> edges;
    for (const Named& output : outputs) edges.push_back(find(output.tensor));
    body_.analyse(edges);

    std::vector<bool> is_needed(body_.size());
    for (const NodeId id : body_.needed()) is_needed[id] = true;
    const bool is_whole = options_.outputs.empty() && options_.inputs.empty();
    for (size_t i = 0; i < fed.size(); ++i) {
      if (i < chosen || is_whole || is_needed[fed[i].first]) add_input(scope, fed[i].first, fed[i].second);
    }
    for (NodeId id = 0; id < body_.size(); ++id) {
      if (is_needed[id] && is_placeholder(id)) add_input(scope, id, {id});
    }

    const Terms results = scope.get_results(edges);
    for (size_t i = 0; i < outputs.size(); ++i) {
      add_output(outputs[i].name, results[i], outputs);
      if (!options_.outputs.empty() || !signature.outputs().empty()) continue;
      for (size_t output = 1; output < scope.output_count(edges[i].node); ++output) {
        add_output(concat(outputs[i].name, ':', output), scope.get({edges[i].node, output}), outputs);
      }
    }
    return std::move(region_.graph());
  }

 private:
  bool is_placeholder(NodeId id) const { return body_[id].op == "Placeholder" || body_[id].op == "PlaceholderV2"; }

  Edge find(const std::string& tensor) const {
    const Edge edge = body_.find(tensor);
    if (edge.node == kNoNode) fail(ErrorCode::kInvalidArgument, "the model has no tensor named ", quote(tensor));
    return edge;
  }

  std::vector<Named> choose_outputs(const proto::Signature& signature) const {
    const std::vector<Named> offered = sorted_ports(signature.outputs());
    if (options_.outputs.empty()) return offered.empty() ? ends() : offered;
    std::vector<Named> outputs;
    for (const std::string& name : options_.outputs) {
      const auto found = std::ranges::find(offered, name, &Named::name);
      outputs.push_back(found == offered.end() ? Named{name, name} : *found);
    }
    return outputs;
  }

  // The nodes that nothing reads, less those that compute nothing.
  std::vector<Named> ends() const {
    constexpr std::string_view kIdle[] = {"Assert", "Assign",      "AssignVariableOp",       "Const", "Exit",
                                          "NoOp",   "Placeholder", "PlaceholderWithDefault", "Switch"};
    std::unordered_set<std::string_view> read;
    for (const proto::Node& node : graph_.node()) {
      for (const std::string_view input : node.input())
        read.insert(input.substr(0, input.find(':')).substr(input.starts_with('^') ? 1 : 0));
    }
    std::vector<Named> ends;
    std::vector<Named> exits;
    for (const proto::Node& node : graph_.node()) {
      if (read.contains(node.name())) continue;
      if (node.op() == "Exit") exits.push_back({node.name(), node.name()});
      const Edge copied = node.op() == "Identity" && node.input_size() > 0 ? body_.find(node.input(0)) : Edge();
      const bool is_pivot = copied.node != kNoNode && body_[copied.node].op == "Switch";
      if (!is_pivot && std::ranges::count(kIdle, node.op()) == 0) ends.push_back({node.name(), node.name()});
    }
    // A loop's counter leaves through an Exit that nobody wants, so those count only where there is nothing else.
    if (ends.empty() && exits.empty()) fail(ErrorCode::kInvalidModel, "the graph computes nothing");
    return ends.empty() ? exits : ends;
  }

  TensorType placeholder_type(const proto::Node& node) const {
    const proto::Value* dtype = find_attribute(node, "dtype");
    const proto::Value* shape = find_attribute(node, "shape");
    TensorType type{to_dtype(dtype != nullptr ? dtype->type() : proto::DT_INVALID)};
    // Old versions wrote an unknown shape as they wrote a scalar's, and freezing used to drop the version.
    constexpr int kLastAmbiguousVersion = 21;
    if (shape != nullptr && (shape->shape().dim_size() > 0 || graph_.versions().producer() > kLastAmbiguousVersion)) {
      type.shape = to_shape(shape->shape());
    }
    return type;
  }

  // A graph states no types for its inner tensors, so this converts what leads to one, or else goes by the attributes.
  TensorType inner_type(Edge edge) {
    const proto::Node& node = *body_[edge.node].source;
    try {
      MessageArena arena;
      proto::Graph& copy = arena.make<proto::Graph>() = graph_;
      const ImportOptions upstream{options_.evaluate, {concat(node.name(), ':', edge.output)}};
      return Converter(copy, saved_model_, upstream).run(proto::Signature::default_instance()).outputs[0].declared;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kOutOfMemory) throw;
      for (const std::string_view name : {"dtype", "out_type", "output_type", "DstT", "T"}) {
        const proto::Value* type = find_attribute(node, name);
        if (type != nullptr) return {to_dtype(type->type())};
      }
      const bool is_picture = node.op().starts_with("Decode") && node.op() != "DecodeWav";
      return {is_picture ? DType::kUInt8 : DType::kFloat32};
    }
  }

  void add_input(Scope& scope, NodeId argument, Edge source) {
    const BodyNode& node = body_[source.node];
    const bool is_stated = is_placeholder(source.node) || node.op == "PlaceholderWithDefault";
    try {
      const TensorType declared = is_stated ? placeholder_type(*node.source) : inner_type(source);
      TensorType required = declared;
      if (!is_stated && required.shape) required.shape = Shape::filled(required.shape->rank(), kUnknownDim);
      scope.set(argument, {region_.builder(), region_.builder().add_input(body_[argument].name(), required, declared)});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      program_.unsupported.add(node.op, node.name(),
                               concat(error.what(), "; name a tensor after it in the option `inputs`"));
      scope.set(argument, {});
    }
  }

  void describe(const std::vector<Named>& outputs, Outline& outline) {
    outline.add_inputs(region_.graph());
    for (const Named& output : outputs) outline.outputs.push_back({output.name});
    constexpr proto::DataType kFloats[] = {proto::DT_FLOAT, proto::DT_DOUBLE, proto::DT_HALF, proto::DT_BFLOAT16};
    for (const NodeId id : body_.needed()) {
      const bool is_constant = body_[id].op == "Const";
      if (!is_constant && body_[id].op != "VarHandleOp" && !body_[id].op.starts_with("Variable")) continue;
      const proto::Value* dtype = find_attribute(*body_[id].source, is_constant ? "value" : "dtype");
      const proto::Value* value = find_attribute(*body_[id].source, is_constant ? "value" : "shape");
      if (dtype == nullptr || value == nullptr) continue;
      if (std::ranges::count(kFloats, is_constant ? dtype->tensor().dtype() : dtype->type()) == 0) continue;
      double count = 1;
      for (const auto& axis : (is_constant ? value->tensor().tensor_shape() : value->shape()).dim()) {
        count *= static_cast<double>(axis.size());
      }
      outline.parameters += count;
    }
  }

  void add_output(const std::string& name, Term value, const std::vector<Named>& outputs) {
    if (!value) {
      program_.unsupported.fail_if_any([&](Outline& outline) { describe(outputs, outline); });
      fail(ErrorCode::kInvalidArgument, quote(name), " has no value");
    }
    if (output_names_.insert(name).second) region_.builder().add_output(name, value.id());
  }

  proto::Graph& graph_;
  const ModelFiles* saved_model_;
  const ImportOptions& options_;
  Program program_;
  Body body_;
  Region region_;
  std::unordered_set<std::string> output_names_;
};

void parse(const Blob& blob, bool is_text, google::protobuf::MessageLite& message, std::string_view what) {
  is_text ? parse_text_protobuf(blob, text_schemas::tensorflow, message, what) : parse_protobuf(blob, message, what);
}

}  // namespace
}  // namespace tensorflow

bool is_tensorflow(const Blob& blob) { return tensorflow::kind_of(blob) != tensorflow::Kind::kOther; }

ImportedModel import_tensorflow(const ModelFiles& files, const ImportOptions& options) {
  using namespace tensorflow;
  const Blob& blob = files.graph();
  if (files.weights()) {
    fail(ErrorCode::kInvalidArgument, quote(blob.name()), " is a TensorFlow model, which takes no weights file");
  }
  const Kind kind = kind_of(blob);
  MessageArena arena;
  if (kind == Kind::kGraph || kind == Kind::kTextGraph) {
    proto::Graph& graph = arena.make<proto::Graph>();
    parse(blob, kind == Kind::kTextGraph, graph, "TensorFlow GraphDef");
    return import_as("TensorFlow GraphDef",
                     [&] { return Converter(graph, nullptr, options).run(proto::Signature::default_instance()); });
  }
  proto::SavedModel& model = arena.make<proto::SavedModel>();
  parse(blob, kind == Kind::kTextSavedModel, model, "TensorFlow SavedModel");
  proto::MetaGraph* meta = nullptr;
  for (proto::MetaGraph& candidate : *model.mutable_meta_graphs()) {
    const auto& tags = candidate.meta_info_def().tags();
    if (meta == nullptr || (tags.size() == 1 && tags[0] == "serve")) meta = &candidate;
  }
  if (meta == nullptr) fail(ErrorCode::kInvalidModel, quote(blob.name()), " holds no graph");
  const proto::Signature& signature = serving_signature(*meta, options.outputs.empty());
  return import_as("TensorFlow SavedModel",
                   [&] { return Converter(*meta->mutable_graph_def(), &files, options).run(signature); });
}

}  // namespace oarlock
