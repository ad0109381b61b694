#include "core/import/onnx/importer.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/import/message_arena.h"
#include "core/import/onnx/model_reader.h"
#include "core/import/onnx/scope.h"

namespace oarlock {
namespace {

using onnx::Scope;

// An input that shares its name with a weight is that weight. With `needed`, inputs that nothing reads are dropped.
void add_inputs(const onnx_proto::Graph& source, const std::unordered_set<std::string_view>* needed, Scope& scope) {
  ShapeTracker& builder = scope.region().builder();
  for (const onnx_proto::ValueInfo& input : source.input()) {
    if (scope.is_bound(input.name()) || (needed != nullptr && !needed->contains(input.name()))) continue;
    try {
      scope.bind(input.name(), {builder, builder.add_input(input.name(), onnx::to_type(input.type()))});
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kOutOfMemory) throw;
      scope.refuse(input.name(), concat("input ", quote(input.name()), ": ", error.what()));
    }
  }
}

// The file often knows sizes that only a run would tell us, and we may know some that it leaves out.
TensorType declared_type(const onnx_proto::Type* stated, TensorType inferred) {
  if (stated == nullptr || !stated->tensor_type().has_shape() || inferred.is_list) return inferred;
  const auto& dims = stated->tensor_type().shape().dim();
  if (!inferred.shape && dims.size() <= kMaxRank) inferred.shape = Shape::filled(dims.size(), kUnknownDim);
  if (!inferred.shape || inferred.shape->rank() != dims.size()) return inferred;
  for (int axis = 0; axis < dims.size(); ++axis) {
    int64_t& size = (*inferred.shape)[axis];
    if (size == kUnknownDim && dims[axis].dim_value() > 0) size = dims[axis].dim_value();
  }
  return inferred;
}

double count_floats(const onnx_proto::Tensor& stored) {
  constexpr int kFloatTypes[] = {1, 10, 11, 16};
  double count = std::ranges::count(kFloatTypes, stored.data_type()) > 0 ? 1 : 0;
  for (const int64_t size : stored.dims()) count *= static_cast<double>(size);
  return count;
}

void describe(const onnx_proto::Graph& source, const std::vector<std::string>& outputs, Outline& outline) {
  const auto declared = [](const onnx_proto::ValueInfo& value) -> Outline::NamedType {
    try {
      return {value.name(), onnx::to_type(value.type())};
    } catch (const Error&) {
      return {value.name()};
    }
  };
  std::unordered_set<std::string_view> weights;
  for (const onnx_proto::Tensor& stored : source.initializer()) {
    if (weights.insert(stored.name()).second) outline.parameters += count_floats(stored);
  }
  for (const onnx_proto::Node& node : source.node()) {
    for (const onnx_proto::Attribute& attribute : node.attribute()) outline.parameters += count_floats(attribute.t());
  }
  for (const onnx_proto::ValueInfo& input : source.input()) {
    if (!weights.contains(input.name())) outline.inputs.push_back(declared(input));
  }
  std::unordered_map<std::string_view, const onnx_proto::ValueInfo*> stated;
  for (const onnx_proto::ValueInfo& output : source.output()) stated[output.name()] = &output;
  for (const std::string& name : outputs) {
    outline.outputs.push_back(stated.contains(name) ? declared(*stated[name]) : Outline::NamedType{name});
  }
}

}  // namespace

bool is_onnx(const Blob& blob) {
  // Every writer starts with field 1, the IR version, and goes on to a later field of the model.
  const std::string head = blob.head(3);
  if (head.size() < 2 || head[0] != 0x08 || head[1] < 1 || head[1] > 64) return false;
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42\x72";
  return head.size() == 2 || kNextTags.find(head[2]) != std::string_view::npos;
}

Graph import_onnx(const ModelFiles& files, const ImportOptions& options, Metadata& metadata) {
  MessageArena arena;
  auto& model = arena.make<onnx_proto::Model>();
  onnx::read_model(files.graph(), model);
  const onnx_proto::Graph& source = model.graph();
  if (source.output().empty() || model.opset_import().empty()) {
    fail(ErrorCode::kInvalidModel, quote(files.graph().name()), " is truncated or damaged: the ONNX model has no ",
         source.output().empty() ? "outputs" : "opset");
  }
  std::vector<std::string> outputs = options.outputs;
  if (outputs.empty()) {
    for (const onnx_proto::ValueInfo& output : source.output()) outputs.push_back(output.name());
  }

  Region region(options.evaluate);
  onnx::ModelContext context(model, files);
  Scope scope(context, region);
  const onnx::Schedule schedule = onnx::schedule(source.node(), outputs);
  scope.bind_weights(source);
  add_inputs(source, options.outputs.empty() ? nullptr : &schedule.sources, scope);
  const auto outline = [&](Outline& made) { describe(source, outputs, made); };
  try {
    scope.convert(schedule);
  } catch (const Error&) {
    context.unsupported.fail_if_any(outline);  // That is likelier to be the root of the trouble.
    throw;
  }
  context.unsupported.fail_if_any(outline);
  std::unordered_map<std::string_view, const onnx_proto::Type*> stated;
  for (const onnx_proto::ValueInfo& output : source.output()) stated.emplace(output.name(), &output.type());
  for (const std::string& name : outputs) {
    if (name.empty() || !scope.is_bound(name)) {
      fail(options.outputs.empty() ? ErrorCode::kInvalidModel : ErrorCode::kInvalidArgument,
           "the model has no tensor named ", quote(name));
    }
    const Term output = scope.find(name);
    region.builder().add_output(name, output.id(), declared_type(stated[name], output.type()));
  }
  for (const auto& property : model.metadata_props()) metadata.emplace_back(property.key(), property.value());
  return std::move(region.graph());
}

}  // namespace oarlock
