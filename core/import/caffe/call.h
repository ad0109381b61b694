// Each Caffe layer is one function and one line in a table of layers/.
#pragma once

#include <span>
#include <string_view>

#include "core/base/error.h"
#include "core/graph/region.h"
#include "core/import/caffe/weights.h"

namespace oarlock::caffe {

namespace proto = caffe_proto;

// What a conversion sees of one layer. Every blob is float32.
class Call {
 public:
  Call(const proto::Layer& source, Terms bottoms, const Weights& weights, Region& region)
      : layer(source), source_(weights), blobs_(weights.of(source)), bottoms_(std::move(bottoms)), region_(region) {}

  const proto::Layer& layer;

  Region& region() const { return region_; }
  const Terms& bottoms() const { return bottoms_; }
  Term bottom(size_t index = 0) const;
  size_t top_count() const { return static_cast<size_t>(layer.top_size()); }

  // The layer's next blob of weights, in `shape`. One axis may be kUnknownDim, which the blob then decides.
  Term weight(const Shape& shape);
  // Fails if there are blobs that weight() was not asked for.
  void finish() const;
  // Whether an error came from weight() or finish(), and so names the layer already.
  bool is_misfit() const { return is_misfit_; }

 private:
  [[noreturn]] void misfit(const std::string& difference) const;

  const Weights& source_;
  std::vector<Tensor> blobs_;
  size_t used_ = 0;
  mutable bool is_misfit_ = false;
  Terms bottoms_;
  Region& region_;
};

struct Conversion {
  std::string_view type;
  Terms (*convert)(Call& call);  // Returns the tops.
};

std::span<const Conversion> detection_layers();
std::span<const Conversion> elementwise_layers();
std::span<const Conversion> image_layers();
std::span<const Conversion> linear_layers();
std::span<const Conversion> movement_layers();

// For a layer that has one top.
template <Term (*kConvert)(Call&)>
Terms single(Call& call) {
  return {kConvert(call)};
}

inline void require(bool condition, std::string_view message) {
  if (!condition) fail(ErrorCode::kInvalidModel, message);
}
inline void support(bool condition, std::string_view what) {
  if (!condition) fail(ErrorCode::kUnsupported, what);
}

template <class Integers>
Dims dims_of(const Integers& integers) {
  Dims dims;
  for (const auto integer : integers) dims.push_back(integer);
  return dims;
}

// x with the axes in [first, last) replaced by the sizes `middle`, of which one may be -1.
Term replace_axes(Term x, int first, int last, Term middle);

}  // namespace oarlock::caffe
