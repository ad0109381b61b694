// Layers that add up, or join, a projection of each input.
#include "core/import/legacy/layer.h"

namespace oarlock::legacy {
namespace {

using op::BinaryKind;

Term table(const Layer& layer, int index, int64_t size) {
  const Term weights = layer.weight(index, {-1, size});
  return layer.input(index).holds_ids() ? lookup(weights, layer.ids(index).flat()) : project(layer, index, weights);
}

Term columns(Term x, int64_t first, int64_t end) {
  expect(first <= end && end <= fixed_width(x), "rows of ", fixed_width(x), " values have no columns ", first, " to ",
         end);
  return x.slice(1, first, end);
}

// The narrower of the input and the output lies at an offset in the other.
Term offset_identity(Term x, int64_t offset, int64_t size) {
  if (fixed_width(x) > size) return columns(x, offset, offset + size);
  require(offset + fixed_width(x) <= size, "its offset is too large");
  return x.pad(1, offset, size - offset - fixed_width(x));
}

Term slices(Term x, const proto::ProjectionConfig& config) {
  std::vector<Term> parts;
  for (const auto& slice : config.slices()) parts.push_back(columns(x, slice.start(), slice.end()));
  return join(parts, 1);
}

Term context(const Layer& layer, int index, const proto::ProjectionConfig& config) {
  const Term x = layer.matrix(index, to_size(config.input_size()));
  const int64_t start = config.context_start();
  const int64_t length = config.context_length();
  const int64_t padding_rows = std::max<int64_t>(-start, 0) + std::max<int64_t>(start + length - 1, 0);
  const bool is_padded = config.trainable_padding() && padding_rows > 0;
  const Term padding = is_padded ? layer.weight(index, {padding_rows, fixed_width(x)}) : Term();
  return context_rows(x, layer.offsets(index), start, length, padding).reshape({0, to_size(config.output_size())});
}

Term projection(const Layer& layer, int index) {
  const proto::ProjectionConfig& config = layer.input_config(index).proj_conf();
  const std::string& type = config.type();
  const int64_t size = to_size(config.output_size());
  if (type == "fc") return project(layer, index, layer.weight(index, {-1, size}));
  if (type == "trans_fc") return project(layer, index, layer.weight(index, {size, -1}), true);
  if (type == "table") return table(layer, index, size);
  if (type == "identity") return layer.values(index);
  if (type == "identity_offset") return offset_identity(layer.matrix(index), to_size(config.offset()), size);
  if (type == "slice") return slices(layer.matrix(index), config);
  if (type == "dot_mul") return combine_rows(BinaryKind::kMul, layer.values(index), layer.weight(index, {size}));
  if (type == "scaling") return layer.values(index) * layer.weight(index, {1});
  if (type == "context") return context(layer, index, config);
  if (type == "pool") return pool_image(layer, index, config.pool_conf());
  if (type == "conv" || type == "convt") {
    return convolve(layer, index, config.conv_conf(), config.num_filters(), type == "convt");
  }
  fail(ErrorCode::kUnsupported, "the projection ", quote(type), " is not supported");
}

Term operation(const Layer& layer, const proto::OperatorConfig& config) {
  require(config.input_indices_size() == 2, "an operator needs two inputs");
  const int first = config.input_indices(0);
  const Term second = layer.values(config.input_indices(1));
  if (config.type() == "conv" || config.type() == "convt") return convolve_each(layer, first, second, config);
  if (config.type() != "dot_mul")
    fail(ErrorCode::kUnsupported, "the operator ", quote(config.type()), " is not supported");
  return combine_alike(BinaryKind::kMul, layer.values(first), second) * config.dotmul_scale();
}

Flow mixed(const Layer& layer) {
  Term sum;
  bool has_frame = false;
  const auto add = [&](Term term, bool is_image) {
    sum = sum ? combine_alike(BinaryKind::kAdd, sum, term) : term;
    has_frame |= is_image;
  };
  for (int i = 0; i < layer.input_count(); ++i) {
    const proto::LayerInputConfig& input = layer.input_config(i);
    if (input.has_proj_conf()) add(projection(layer, i), input.proj_conf().has_conv_conf());
  }
  for (const auto& config : layer.config().operator_confs()) add(operation(layer, config), config.has_conv_conf());
  Flow flow = layer.output(sum);
  flow.has_frame = has_frame && sum.rank() > 2;
  return layer.activated(with_filter_bias(layer, flow));
}

Flow joined_projections(const Layer& layer) {
  std::vector<Term> parts = {projection(layer, 0)};
  for (int i = 1; i < layer.input_count(); ++i) parts.push_back(projection(layer, i));
  return layer.activated(with_filter_bias(layer, layer.output(join_rows(parts))));
}

constexpr LayerType kLayers[] = {
    {"mixed", mixed},
    {"concat2", joined_projections},
};

}  // namespace

std::span<const LayerType> mixed_layers() { return kLayers; }

}  // namespace oarlock::legacy
