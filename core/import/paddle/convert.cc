#include "core/import/paddle/convert.h"

#include <unordered_set>

#include "core/base/error.h"
#include "core/import/paddle/block.h"
#include "core/import/paddle/weights.h"

namespace oarlock::paddle {
namespace {

// Each level of a tensor's offsets is a port of its own, right after the tensor's.
std::string level_name(std::string_view name, size_t level) { return concat(name, ".lod", level); }

void add_input(Block& block, const std::string& name) {
  const Variable& variable = block.variable(name);
  const std::optional<TensorType>& declared = variable.declared;
  if (!declared) fail(ErrorCode::kUnsupported, "the input ", quote(name), " is not a tensor of numbers");
  if (block.holds(name)) fail(ErrorCode::kInvalidModel, "the input ", quote(name), " is defined twice");
  ShapeTracker& builder = block.region().builder();
  const TensorType required{declared->dtype, Shape::filled(declared->shape->rank(), kUnknownDim)};
  Sequences value{{builder, builder.add_input(name, required, declared)}};
  for (size_t level = 0; level < variable.levels; ++level) {
    value.levels.emplace_back(builder, builder.add_input(level_name(name, level), {DType::kInt64, Shape{kUnknownDim}}));
  }
  builder.set_node_name(name);
  for (size_t level = 0; level < variable.levels; ++level) {
    const Term items = level + 1 < variable.levels ? value.levels[level + 1].size(0) - 1 : value.rows.size(0);
    value.levels[level] = checked_offsets(value.levels[level], items, concat("the offsets of ", quote(name)));
  }
  block.set(name, std::move(value));
}

void add_output(Block& block, const std::string& name) {
  ShapeTracker& builder = block.region().builder();
  const Variable& variable = block.variable(name);
  const Sequences value = block.get(name);
  std::optional<TensorType> declared = value.rows.type().is_list ? std::nullopt : variable.declared;
  // Fluid declares float32 for some outputs that are integers.
  if (declared) declared->dtype = value.rows.dtype();
  builder.add_output(name, value.rows.id(), declared);
  if (variable.levels == 0) return;
  for (size_t level = 0; level < value.levels.size(); ++level) {
    builder.add_output(level_name(name, level), value.levels[level].id());
  }
}

}  // namespace

Graph convert(const Program& program, const ModelFiles& files, const ImportOptions& options) {
  const std::vector<std::string>& outputs = options.outputs.empty() ? program.outputs : options.outputs;
  if (outputs.empty()) {
    fail(ErrorCode::kInvalidModel, quote(files.graph().name()),
         " has no outputs: it is a training program, or is damaged; save it with save_inference_model");
  }
  std::vector<NodeNames> names;
  names.reserve(program.operators.size());
  for (const Operator& source : program.operators) names.push_back(names_of(source));
  const Pruned pruned = prune(names, outputs);

  Region region(options.evaluate);
  UnsupportedOperators unsupported;
  Block block(program, region, unsupported);
  double parameters = 0;
  for (auto& [name, tensor] : read_weights(program, files, pruned.sources)) {
    if (is_float(tensor.dtype())) parameters += static_cast<double>(tensor.size());
    block.set(name, {region.constant(std::move(tensor))});
  }
  for (const std::string& name : program.inputs) {
    if (options.outputs.empty() || pruned.sources.contains(name)) add_input(block, name);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (pruned.is_needed[i]) block.add(program.operators[i], names[i]);
  }
  for (const std::string& name : outputs) block.report_if_not_computed(name);
  unsupported.fail_if_any([&](Outline& outline) {
    outline.parameters = parameters;
    outline.add_inputs(region.graph());
    for (const std::string& name : outputs) outline.outputs.push_back({name, block.variable(name).declared});
  });
  std::unordered_set<std::string_view> added;
  for (const std::string& name : outputs) {
    if (!block.holds(name)) {
      fail(options.outputs.empty() ? ErrorCode::kInvalidModel : ErrorCode::kInvalidArgument,
           "the model has no tensor named ", quote(name));
    }
    if (added.insert(name).second) add_output(block, name);
  }
  return std::move(region.graph());
}

}  // namespace oarlock::paddle
