#include "core/import/legacy/scope.h"

namespace oarlock::legacy {
namespace {

// Sequences have two levels, and a generator may run inside both.
constexpr int kMaxDepth = 3;

}  // namespace

Scope::Scope(const Scope& outer, ShapeTracker& body) : Scope(outer.request_, outer.needed_, body) {
  depth_ = outer.depth_ + 1;
  require(depth_ <= kMaxDepth, "recurrent groups are nested more than ", kMaxDepth, " deep");
}

const Flow& Scope::flow(std::string_view layer) const {
  const auto found = flows_.find(layer);
  require(found != flows_.end(), "layer ", quote(layer), " is read before it runs, or from outside its group");
  return found->second;
}

void Scope::convert(std::string_view layer) {
  if (!needs(layer) || flows_.contains(layer)) return;
  const proto::LayerConfig& config = request_.topology.layer(layer);
  builder_.set_node_name(config.name());
  try {
    if (config.type() == "recurrent_layer_group") {
      const proto::SubModelConfig& group = request_.topology.group(layer);
      (group.has_generator() ? convert_generator : convert_group)(*this, group);
    } else {
      require(!is_structural(config.type()), "nothing is linked to it");
      bind(config.name(), find_conversion(config.type())(Layer(*this, config)));
    }
  } catch (const Error& error) {
    fail(error.code(), config.type(), " layer ", quote(layer), ": ", error.what());
  }
}

Term Scope::parameter(const std::string& name, Shape shape) const {
  const Tensor& values = request_.parameters.at(request_.topology.parameter_index(name));
  if (!values.defined()) {
    fail(ErrorCode::kInvalidArgument, "parameter ", quote(name), " has no values yet; load or randomize them first");
  }
  const auto size = static_cast<int64_t>(values.size());
  const Shape wanted = shape;
  if (int64_t* free = std::ranges::find(shape, kUnknownDim); free != shape.end()) {
    *free = 1;
    *free = size / std::max<int64_t>(shape.count(), 1);
  }
  require(shape.count() == size, "parameter ", quote(name), " has ", size, " values, which cannot be ", wanted);
  return {builder_, builder_.constant(values.reshaped(shape))};
}

bool is_structural(std::string_view type) {
  return type == "data" || type == "recurrent_layer_group" || type == "agent" || type == "scatter_agent" ||
         type == "gather_agent";
}

}  // namespace oarlock::legacy
