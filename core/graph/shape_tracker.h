#pragma once

#include <unordered_map>

#include "core/graph/builder.h"

namespace oarlock {

// A builder that follows partly known shapes through the arithmetic that exporters write. With x of shape
// [?, ?, 384], Gather(Shape(x), 2) becomes a constant, so the passes see static head sizes and scales.
class ShapeTracker final : public Builder {
 public:
  static constexpr int64_t kUnknownEntry = INT64_MIN;

  using Builder::Builder;

  // The entries of a short int32 or int64 value, as int64, with kUnknownEntry for some; undefined if it is no such
  // value.
  Tensor entries(ValueId value) const;

 private:
  void append(Node node) override;
  Tensor follow(const Node& node) const;

  std::unordered_map<ValueId, Tensor> partial_;
};

}  // namespace oarlock
