#include "core/graph/ops/recurrent.h"

#include <array>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/matrix.h"
#include "core/backends/reference/scalar.h"
#include "core/graph/ops/rules.h"
#include "core/graph/ops/sequence.h"

namespace oarlock::reference {
namespace {

using op::Recurrent;

// Runs one sequence at a time.
class Layer {
 public:
  Layer(const Recurrent& op, const Call& call)
      : op_(op),
        call_(call),
        weights_(to_double(call.inputs[Recurrent::kWeightInput])),
        units_(weights_.shape()[1]),
        reset_bias_(optional_row(Recurrent::kResetBiasInput, 0, units_)),
        peepholes_(optional_row(Recurrent::kPeepholeInput, 0, 3 * units_)),
        gates_(static_cast<size_t>(op.gates() * units_)),
        product_(gates_.size()) {}

  void run(int64_t sequence, int64_t first_row, int64_t length) {
    const int64_t batch = call_.inputs[0].shape()[1];
    hidden_ = optional_row(Recurrent::kHiddenInput, sequence, units_);
    cell_ = optional_row(Recurrent::kCellInput, sequence, units_);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t row = (op_.reverse ? length - 1 - i : i) * batch + first_row;
      load(call_.inputs[0], row * std::ssize(gates_), 1, std::ssize(gates_), gates_.data());
      step();
      store(hidden_.data(), units_, call_.outputs[0], row * units_);
    }
    if (call_.outputs.size() > 1) store(hidden_.data(), units_, call_.outputs[1], sequence * units_);
    if (call_.outputs.size() > 2) store(cell_.data(), units_, call_.outputs[2], sequence * units_);
  }

 private:
  std::vector<double> optional_row(size_t input, int64_t row, int64_t length) const {
    std::vector<double> values(static_cast<size_t>(length));
    if (call_.optional(input)) load(call_.inputs[input], row * length, 1, length, values.data());
    return values;
  }

  double activate(const op::Unary& function, double x) const {
    return apply_unary(function, op_.clip > 0 ? std::clamp<double>(x, -op_.clip, op_.clip) : x);
  }

  void multiply_gates(const std::vector<double>& state, int64_t first, int64_t count) {
    multiply_transposed(1, count * units_, units_, state.data(), weights_.data<double>() + first * units_ * units_,
                        product_.data() + first * units_, count * units_);
  }

  void step() {
    const size_t n = hidden_.size();
    const bool resets_first = op_.cell == op::Cell::kGru && !op_.reset_after;
    multiply_gates(hidden_, 0, resets_first ? 2 : op_.gates());
    const auto gate = [&](size_t index, size_t unit) { return gates_[index * n + unit] + product_[index * n + unit]; };
    if (resets_first) {
      std::vector<double> reset(n);
      for (size_t u = 0; u < n; ++u) reset[u] = activate(op_.f, gate(1, u)) * hidden_[u];
      multiply_gates(reset, 2, 1);
    }
    for (size_t u = 0; u < n; ++u) {
      if (op_.cell == op::Cell::kPlain) {
        hidden_[u] = activate(op_.f, gate(0, u));
      } else if (op_.cell == op::Cell::kGru) {
        const double opened = activate(op_.f, gate(0, u));
        const double update = op_.update_takes_candidate ? 1 - opened : opened;
        const double recurrent =
            (product_[2 * n + u] + reset_bias_[u]) * (resets_first ? 1 : activate(op_.f, gate(1, u)));
        hidden_[u] = (1 - update) * activate(op_.g, gates_[2 * n + u] + recurrent) + update * hidden_[u];
      } else {
        const double input = activate(op_.f, gate(0, u) + peepholes_[u] * cell_[u]);
        const double forget = op_.coupled ? 1 - input : activate(op_.f, gate(2, u) + peepholes_[2 * n + u] * cell_[u]);
        cell_[u] = forget * cell_[u] + input * activate(op_.g, gate(3, u));
        hidden_[u] = activate(op_.f, gate(1, u) + peepholes_[n + u] * cell_[u]) * apply_unary(op_.h, cell_[u]);
      }
    }
  }

  const Recurrent& op_;
  const Call& call_;
  Tensor weights_;
  int64_t units_;
  std::vector<double> reset_bias_, peepholes_, gates_, product_, hidden_, cell_;
};

void recurrent(const Recurrent& op, const Call& call) {
  const Shape& shape = call.inputs[Recurrent::kProjectedInput].shape();
  const Tensor* lengths = call.optional(Recurrent::kLengthsInput);
  std::memset(call.outputs[0].raw(), 0, call.outputs[0].bytes());
  Layer layer(op, call);
  if (const Tensor* packed = call.optional(Recurrent::kOffsetsInput)) {
    const std::span<const int64_t> offsets = packed->values<int64_t>();
    op::check_offsets(offsets, shape[0]);
    for (size_t n = 0; n + 1 < offsets.size(); ++n)
      layer.run(static_cast<int64_t>(n), offsets[n], offsets[n + 1] - offsets[n]);
    return;
  }
  for (int64_t sequence = 0; sequence < shape[1]; ++sequence) {
    const int64_t length = lengths != nullptr ? op::int_at(*lengths, static_cast<size_t>(sequence)) : shape[0];
    if (length < 0 || length > shape[0]) {
      fail(ErrorCode::kInvalidArgument, "a sequence's length is ", length, ", but the input has ", shape[0], " steps");
    }
    layer.run(sequence, sequence, length);
  }
}

constexpr std::array kKernels = {kKernel<Recurrent, recurrent>};

}  // namespace

std::span<const Kernel> recurrent_kernels() { return kKernels; }

}  // namespace oarlock::reference
