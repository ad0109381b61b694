// A config does not say whether an input is dense, sparse or ids, nor whether it is a sequence. A graph is therefore
// made for one form of each input.
#pragma once

#include <vector>

#include "core/base/shape.h"
#include "core/import/legacy/topology.h"

namespace oarlock::legacy {

struct InputForm {
  enum class Kind : uint8_t { kAbsent, kDense, kIds, kSparse, kSparseBinary };
  Kind kind = Kind::kAbsent;
  Shape row = {};  // [width], or an image's [channels, spatial...], whose spatial axes may be unknown.
  size_t levels = 0;
  bool has_valid_offsets = false;  // Whether the caller checks them, so that the graph need not.

  friend bool operator==(const InputForm&, const InputForm&) = default;
};

// For each of Topology::inputs(), the simplest form that its readers accept.
std::vector<InputForm> usual_forms(const Topology& topology);

// The row of a dense input: an image if the data layer has a height and width that divide it.
Shape configured_row(const proto::LayerConfig& data, int64_t width);

const std::string& name_of(const proto::LayerConfig& layer);

}  // namespace oarlock::legacy
