// What the conversions in layers/ are written with.
#pragma once

#include "core/base/error.h"
#include "core/import/legacy/flow.h"
#include "core/import/legacy/model_config.pb.h"
#include "core/import/legacy/topology.h"

namespace oarlock::legacy {

class Scope;
struct Request;

// For what must hold of the config.
template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) fail(ErrorCode::kInvalidModel, message...);
}

// For what must hold of the data that the caller gave.
template <class... Parts>
void expect(bool condition, const Parts&... message) {
  if (!condition) fail(ErrorCode::kInvalidArgument, message...);
}

// A 64-bit size from the config, which must leave room for products.
int64_t to_size(uint64_t size);

// One layer of the config, with its inputs converted.
class Layer {
 public:
  Layer(const Scope& scope, const proto::LayerConfig& config) : scope_(scope), config_(config) {}

  const Request& request() const;
  const proto::LayerConfig& config() const { return config_; }
  int64_t size() const { return to_size(config_.size()); }
  int input_count() const { return config_.inputs_size(); }
  const proto::LayerInputConfig& input_config(int index = 0) const;

  const Flow& input(int index = 0) const;
  // These fail unless the input is of that kind.
  Term values(int index = 0) const;  // In whatever shape they have.
  Term matrix(int index = 0, int64_t width = kUnknownDim) const;
  Term ids(int index) const;
  // [N, channels, spatial...]. `size` is the configured one, for an input with no frame. Channels may be unknown.
  Term image(int index, int64_t channels, const Dims& size) const;
  Term image(int index, const proto::ImageConfig& config) const;
  // In rows: of the sequences, or of the sub-sequences.
  Term offsets(int index = 0, size_t level = 0) const;
  Term innermost_offsets(int index = 0) const;

  // One axis of the shape may be -1.
  Term weight(int index, const Shape& shape) const;
  // Omitted if the layer has none.
  Term bias(int64_t size = kUnknownDim) const;

  // These have the sequences of input 0.
  Flow output(Term rows) const;
  Flow image_output(Term rows) const;

  Flow biased(Flow flow) const;
  // The activation, then the factor that stands in for dropout.
  Flow activated(Flow flow) const;
  Term dropped(Term x) const;
  Flow finished(Flow flow) const { return activated(biased(std::move(flow))); }

 private:
  const Scope& scope_;
  const proto::LayerConfig& config_;
};

// Any activation but sequence_softmax.
Term activate(Term x, const std::string& name);
// The activations that are one operator.
std::optional<op::Unary> simple_activation(std::string_view name);

// The number of values in a row, or kUnknownDim if it depends on the frame.
int64_t width_of(Term x);
// Fails where width_of() would give kUnknownDim.
int64_t fixed_width(Term x);
// For two values whose rows must have the same width.
Term combine_alike(op::BinaryKind kind, Term a, Term b);
// Combines each row of x with the same vector.
Term combine_rows(op::BinaryKind kind, Term x, Term vector);
// Joins rows end to end, as images if they are known to be of one size.
Term join_rows(std::vector<Term> parts, bool has_one_frame = false);
// The input, which may be sparse, times weights that are [width, out], or [out, width] if transposed.
Term project(const Layer& layer, int index, Term weights, bool transposed = false);

// What the image layers share with the projections and operators of a mixed layer.
Term convolve(const Layer& layer, int index, const proto::ConvConfig& config, int64_t filters, bool transposed);
Term convolve_each(const Layer& layer, int index, Term filters, const proto::OperatorConfig& config);
Term pool_image(const Layer& layer, int index, const proto::PoolConfig& config);
// Adds a bias for each filter, or for each element, as the layer's config says.
Flow with_filter_bias(const Layer& layer, Flow flow);

using Conversion = Flow (*)(const Layer& layer);
struct LayerType {
  std::string_view name;
  Conversion convert;
};

// Null for a type that we do not know.
Conversion find_conversion(std::string_view type);

// Each file of layers/ lists its own.
std::span<const LayerType> dense_layers();
std::span<const LayerType> mixed_layers();
std::span<const LayerType> arithmetic_layers();
std::span<const LayerType> convolution_layers();
std::span<const LayerType> normalization_layers();
std::span<const LayerType> shape_layers();
std::span<const LayerType> detection_layers();
std::span<const LayerType> sequence_layers();
std::span<const LayerType> recurrent_layers();
std::span<const LayerType> decoding_layers();

// The configured height and width, for the messages that have these fields.
template <class Config>
Dims image_size(const Config& config) {
  return {config.has_img_size_y() ? config.img_size_y() : config.img_size(), config.img_size()};
}

}  // namespace oarlock::legacy
