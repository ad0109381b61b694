#include "core/import/legacy/flow.h"

#include "core/graph/ops/indexing.h"

namespace oarlock::legacy {

Term Flow::dense() const {
  if (!sparse) return rows;
  const auto& [offsets, columns, values, width] = *sparse;
  const Term zeros = columns.scalar(0, DType::kFloat32).expand((offsets.size(0) - 1) * width);
  const Term places = sequence_ids(columns, offsets) * width + columns;
  const Term entries = values ? values : zeros.scalar(1).expand(columns.shape());
  return zeros.apply(op::ScatterElements{0, op::BinaryKind::kAdd}, {places, entries}).reshape({-1, width});
}

}  // namespace oarlock::legacy
