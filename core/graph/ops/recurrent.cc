#include "core/graph/ops/recurrent.h"

#include "core/base/checked.h"
#include "core/graph/ops/rules.h"

namespace oarlock::op {

void Recurrent::infer(Inference& inference) const {
  const DType dtype = float_input(inference, kProjectedInput).dtype;
  typed_input(inference, kWeightInput, dtype);
  const Shape x = ranked_input(inference, kProjectedInput, 3, "input");
  const Shape weights = ranked_input(inference, kWeightInput, 2, "weights");
  const int64_t units = weights[1];
  const auto times_units = [&](int64_t count) {
    return units == kUnknownDim ? kUnknownDim : checked_mul(count, units);
  };
  unify(unify(x[2], weights[0], "gate sizes"), times_units(gates()), "gate sizes");
  int64_t batch = x[1];
  const bool is_packed = inference.has_input(kOffsetsInput);
  if (is_packed) {
    unify(x[1], 1, "batch sizes of stacked sequences");
    typed_input(inference, kOffsetsInput, DType::kInt64);
    const int64_t offsets = ranked_input(inference, kOffsetsInput, 1, "offsets")[0];
    inference.require(offsets != 0 && !inference.has_input(kLengthsInput),
                      "its offsets must start with 0, and replace lengths");
    batch = offsets == kUnknownDim ? kUnknownDim : offsets - 1;
  }
  for (const size_t state : {kHiddenInput, kCellInput}) {
    if (!inference.has_input(state)) continue;
    typed_input(inference, state, dtype);
    const Shape shape = ranked_input(inference, state, 2, "initial state");
    batch = unify(batch, shape[0], "batch sizes of the input and the initial state");
    unify(units, shape[1], "sizes of the layer and the initial state");
  }
  if (inference.has_input(kLengthsInput)) {
    batch = unify(batch, index_count(inference, kLengthsInput, "lengths"), "numbers of sequences and lengths");
  }
  require_vector(inference, kResetBiasInput, dtype, units, "reset bias");
  require_vector(inference, kPeepholeInput, dtype, times_units(3), "peepholes");
  inference.set_output(0, {dtype, Shape{x[0], is_packed ? 1 : batch, units}});
  inference.set_output(1, {dtype, Shape{batch, units}});
  inference.set_output(2, {dtype, Shape{batch, units}});
}

}  // namespace oarlock::op
