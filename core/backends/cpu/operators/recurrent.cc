#include "core/graph/ops/recurrent.h"

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/narrow_matrix.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/base/error.h"
#include "core/graph/ops/sequence.h"

namespace oarlock::cpu {
namespace {

using op::BinaryKind;
using op::Cell;
using op::Recurrent;

// The weights of some consecutive gates.
class GateMatrix {
 public:
  GateMatrix(const Tensor& weights, size_t first_gate, size_t gates, const Narrowing& narrowing) {
    const size_t units = size_at(weights.shape(), 1);
    const MatrixSource source{{weights.data<float>() + first_gate * units * units, units}, true};
    if (narrowing.is_narrow()) {
      narrow_.emplace(narrowing, source, units, gates * units, nullptr);
    } else {
      floats_.emplace(MatrixLayout(units, gates * units, units), 1).pack(0, source, nullptr);
    }
  }

  const MatrixLayout& layout() const { return narrow_ ? narrow_->layout() : floats_->layout(); }
  size_t scratch_bytes(size_t rows) const { return narrow_ ? narrow_->row_scratch_bytes(rows) : 0; }
  NarrowRows encode(InRows left, size_t rows, std::byte* scratch) const {
    return narrow_ ? narrow_->encode_rows(left, rows, std::nullopt, scratch) : NarrowRows{left, {}};
  }
  void multiply(const NarrowRows& left, size_t rows, OutRows output, Share share, bool is_backwards) const {
    const Product product{.left = {left.words}, .rows = rows, .output = output, .starts_at_last_panel = is_backwards};
    narrow_ ? narrow_->multiply(left, product, share) : floats_->multiply(0, product, share);
  }

 private:
  std::optional<PackedMatrices> floats_;
  std::optional<NarrowMatrix> narrow_;
};

struct Weights {
  GateMatrix gates;
  // A GRU that resets before its product needs that gate first, so the candidate has a matrix of its own.
  std::optional<GateMatrix> candidate;
};

class RecurrentStep : public Step {
 public:
  RecurrentStep(const StepRequest& request, const Weights& weights)
      : node_(request.node),
        op_(*request.node.op.as<Recurrent>()),
        weights_(weights),
        steps_(size_at(request.output_shape(), 0)),
        row_stride_(size_at(request.output_shape(), 1)),
        batch_(request.has_input(Recurrent::kOffsetsInput)
                   ? size_at(request.input_shape(Recurrent::kOffsetsInput), 0) - 1
                   : row_stride_),
        units_(size_at(request.output_shape(), 2)),
        width_(static_cast<size_t>(op_.gates()) * units_),
        has_wide_lengths_(request.has_input(Recurrent::kLengthsInput) &&
                          request.dtype(Recurrent::kLengthsInput) == DType::kInt64),
        is_plain_(op_.f.kind == op::UnaryKind::kSigmoid && op_.g.kind == op::UnaryKind::kTanh &&
                  op_.h.kind == op::UnaryKind::kTanh && op_.clip <= 0 && !op_.coupled),
        threads_(
            useful_threads(static_cast<double>(width_ * units_) * (2 * static_cast<double>(batch_) + kMoveCost / 4),
                           request.threads)) {}

  double flops() const override {
    return 2 * static_cast<double>(steps_ * row_stride_ * width_) * static_cast<double>(units_);
  }

  size_t prepare() override {
    ScratchLayout layout;
    layout.add(checked_product(batch_, width_));
    encoded_offset_ = layout.add_bytes(weights_.gates.scratch_bytes(batch_));
    hidden_offset_ = layout.add(batch_ * units_);
    cell_offset_ = layout.add(batch_ * units_);
    spare_offset_ = layout.add(batch_ * units_);
    lanes_offset_ = layout.add(checked_product(batch_, sizeof(Lane) / sizeof(float)));
    return layout.bytes();
  }

  void run(const StepContext& context) const override {
    const State state{{floats_at(context.scratch, 0), width_},
                      {floats_at(context.scratch, hidden_offset_), units_},
                      {floats_at(context.scratch, cell_offset_), units_},
                      {floats_at(context.scratch, spare_offset_), units_}};
    const std::span<const Lane> lanes = sort_lanes(context);
    for (const auto& [input, rows] :
         {std::pair{Recurrent::kHiddenInput, state.hidden}, {Recurrent::kCellInput, state.cell}}) {
      const float* first = context.data(node_.input(input));
      for (size_t i = 0; i < batch_; ++i) {
        first != nullptr ? std::copy_n(first + lanes[i].sequence * units_, units_, rows.row(i))
                         : std::fill_n(rows.row(i), units_, 0.0F);
      }
    }
    std::span<const Lane> running = lanes;
    for (size_t step = 0; !context.workers.cancelled(); ++step) {
      while (!running.empty() && running.back().length <= step) running = running.first(running.size() - 1);
      if (running.empty()) break;
      advance(context, state, running, step);
    }
    for (size_t output = 1; output < node_.outputs.size(); ++output) {
      for (size_t i = 0; i < batch_; ++i) {
        std::copy_n((output == 1 ? state.hidden : state.cell).row(i), units_,
                    context.data(node_.outputs[output]) + lanes[i].sequence * units_);
      }
    }
  }

 private:
  struct Lane {
    size_t sequence;
    size_t first_row;
    size_t length;
  };

  // A row for each lane.
  struct State {
    OutRows gates;
    OutRows hidden;
    OutRows cell;
    OutRows spare;

    State of(size_t sequence) const {
      return {gates.from(sequence), hidden.from(sequence), cell.from(sequence), spare.from(sequence)};
    }
  };

  size_t length_of(const StepContext& context, size_t sequence) const {
    const ValueId lengths = node_.input(Recurrent::kLengthsInput);
    if (lengths == kNoValue) return steps_;
    const int64_t length =
        has_wide_lengths_ ? context.data<int64_t>(lengths)[sequence] : context.data<int32_t>(lengths)[sequence];
    if (length < 0 || length > static_cast<int64_t>(steps_)) {
      fail(ErrorCode::kInvalidArgument, "a sequence length of ", length, " is outside [0, ", steps_, "]");
    }
    return static_cast<size_t>(length);
  }

  // Longest first, so that the sequences which are still running are always the first rows. Zeroes any padding.
  std::span<const Lane> sort_lanes(const StepContext& context) const {
    const std::span<Lane> lanes(reinterpret_cast<Lane*>(floats_at(context.scratch, lanes_offset_)), batch_);
    const int64_t* offsets = context.data<int64_t>(node_.input(Recurrent::kOffsetsInput));
    if (offsets != nullptr) op::check_offsets({offsets, batch_ + 1}, static_cast<int64_t>(steps_));
    for (size_t n = 0; n < batch_; ++n) {
      if (offsets != nullptr) {
        lanes[n] = {n, static_cast<size_t>(offsets[n]), static_cast<size_t>(offsets[n + 1] - offsets[n])};
        continue;
      }
      lanes[n] = {n, n, length_of(context, n)};
      for (size_t step = lanes[n].length; step < steps_; ++step) {
        std::fill_n(context.data(node_.outputs[0]) + (step * batch_ + n) * units_, units_, 0.0F);
      }
    }
    std::ranges::sort(lanes, std::greater(), &Lane::length);
    return lanes;
  }

  // Weights that are a little too large for a cache would never be found there if they were always read in one
  // order, so odd steps start with the panels that the step before ended with.
  void multiply(const StepContext& context, const GateMatrix& matrix, InRows left, size_t rows, OutRows output,
                size_t step) const {
    const NarrowRows encoded = matrix.encode(left, rows, context.scratch + encoded_offset_);
    const size_t tasks = std::min(threads_, matrix.layout().panels());
    context.workers.for_each(tasks, [&](size_t task, int /*worker*/) {
      matrix.multiply(encoded, rows, output, {task, tasks}, step % 2 == 1);
    });
  }

  void advance(const StepContext& context, const State& state, std::span<const Lane> lanes, size_t step) const {
    // Calls visit(the sequence's state, its projected input, its output) for the sequences that have this step.
    const auto for_each_sequence = [&](const auto& visit) {
      for (size_t i = 0; i < lanes.size(); ++i) {
        const size_t row = (op_.reverse ? lanes[i].length - 1 - step : step) * row_stride_ + lanes[i].first_row;
        visit(state.of(i), context.data(node_.inputs[Recurrent::kProjectedInput]) + row * width_,
              context.data(node_.outputs[0]) + row * units_);
      }
    };
    multiply(context, weights_.gates, state.hidden, lanes.size(), state.gates, step);
    if (weights_.candidate) {
      for_each_sequence([&](const State& own, const float* input, float* /*output*/) { open_gru_gates(own, input); });
      multiply(context, *weights_.candidate, state.spare, lanes.size(), state.gates.from(0, 2 * units_), step);
    }
    for_each_sequence([&](const State& own, const float* input, float* output) {
      if (op_.cell == Cell::kGru) {
        update_gru(own, input, context.data(node_.input(Recurrent::kResetBiasInput)));
      } else if (op_.cell == Cell::kLstm) {
        update_lstm(own, input, context.data(node_.input(Recurrent::kPeepholeInput)));
      } else {
        combine(BinaryKind::kAdd, own.gates.data, input, own.hidden.data);
        activate(op_.f, own.hidden.data);
      }
      std::copy_n(own.hidden.data, units_, output);
    });
  }

  void open_gru_gates(const State& own, const float* input) const {
    combine(BinaryKind::kAdd, own.gates.data, input, own.gates.data, 2);
    activate(op_.f, own.gates.data, 2);
    if (weights_.candidate) combine(BinaryKind::kMul, own.gates.data + units_, own.hidden.data, own.spare.data);
  }

  void update_gru(const State& own, const float* input, const float* reset_bias) const {
    float* candidate = own.gates.data + 2 * units_;
    float* hidden = own.hidden.data;
    if (is_plain_ && op_.reset_after && !op_.update_takes_candidate && reset_bias != nullptr) {
      return kernels_.plain_gru(own.gates.data, input, reset_bias, hidden, units_);
    }
    if (op_.reset_after) open_gru_gates(own, input);
    if (reset_bias != nullptr) combine(BinaryKind::kAdd, candidate, reset_bias, candidate);
    if (op_.reset_after) combine(BinaryKind::kMul, candidate, own.gates.data + units_, candidate);
    combine(BinaryKind::kAdd, candidate, input + 2 * units_, candidate);
    activate(op_.g, candidate);
    op_.update_takes_candidate ? blend(own.gates.data, candidate, hidden, hidden)
                               : blend(own.gates.data, hidden, candidate, hidden);
  }

  void update_lstm(const State& own, const float* input, const float* peepholes) const {
    if (is_plain_ && peepholes == nullptr) {
      return kernels_.plain_lstm(own.gates.data, input, own.cell.data, own.hidden.data, units_);
    }
    float* in = own.gates.data;
    float* out = in + units_;
    float* forget = out + units_;
    float* candidate = forget + units_;
    float* cell = own.cell.data;
    const auto open_with_peephole = [&](float* gate) {
      combine(BinaryKind::kMul, peepholes + (gate - in), cell, own.spare.data);
      combine(BinaryKind::kAdd, gate, own.spare.data, gate);
      activate(op_.f, gate);
    };
    combine(BinaryKind::kAdd, in, input, in, 4);
    if (peepholes == nullptr) {
      activate(op_.f, in, 3);
    } else {
      open_with_peephole(in);
      open_with_peephole(forget);
    }
    activate(op_.g, candidate);
    if (op_.coupled) {
      blend(in, candidate, cell, cell);
    } else {
      combine(BinaryKind::kMul, cell, forget, cell);
      combine(BinaryKind::kMul, candidate, in, candidate);
      combine(BinaryKind::kAdd, cell, candidate, cell);
    }
    if (peepholes != nullptr) open_with_peephole(out);
    kernels_.unary(op_.h, {cell, units_}, own.hidden, 1, units_);
    combine(BinaryKind::kMul, own.hidden.data, out, own.hidden.data);
  }

  void combine(BinaryKind kind, const float* a, const float* b, float* result, size_t gates = 1) const {
    kernels_.binary(kind, {{a, 0}}, {{b, 0}}, {result, 0}, 1, gates * units_);
  }

  // result = gate * a + (1 - gate) * b. It overwrites a.
  void blend(const float* gate, float* a, const float* b, float* result) const {
    combine(BinaryKind::kSub, a, b, a);
    combine(BinaryKind::kMul, a, gate, a);
    combine(BinaryKind::kAdd, a, b, result);
  }

  void activate(const op::Unary& function, float* values, size_t gates = 1) const {
    const OutRows row{values, 0};
    if (op_.clip > 0) kernels_.unary({op::UnaryKind::kClip, -op_.clip, op_.clip}, row, row, 1, gates * units_);
    kernels_.unary(function, row, row, 1, gates * units_);
  }

  const ElementwiseKernels& kernels_ = elementwise_kernels();
  const Node& node_;
  const Recurrent& op_;
  const Weights& weights_;
  size_t steps_;
  size_t row_stride_;
  size_t batch_;
  size_t units_;
  size_t width_;
  bool has_wide_lengths_;
  bool is_plain_;
  size_t threads_;
  size_t encoded_offset_ = 0;
  size_t hidden_offset_ = 0;
  size_t cell_offset_ = 0;
  size_t spare_offset_ = 0;
  size_t lanes_offset_ = 0;
};

class RecurrentKernel : public Kernel {
 public:
  RecurrentKernel(const Tensor& weights, size_t gates, bool resets_first, const Narrowing& narrowing)
      : weights_{{weights, 0, resets_first ? 2 : gates, narrowing}, std::nullopt}, precision_(narrowing.precision) {
    if (resets_first) weights_.candidate.emplace(weights, 2, 1, narrowing);
  }

  std::string_view backend() const override { return backend_of(precision_); }
  bool has_packed(size_t input) const override { return input == Recurrent::kWeightInput; }
  std::unique_ptr<Step> plan(const StepRequest& request) const override {
    return std::make_unique<RecurrentStep>(request, weights_);
  }

 private:
  Weights weights_;
  Precision precision_;
};

}  // namespace

std::unique_ptr<Kernel> make_recurrent(const Node& node, const Graph& graph, const Narrowing& narrowing) {
  const Recurrent& op = *node.op.as<Recurrent>();
  const Tensor& weights = graph.values[node.inputs[Recurrent::kWeightInput]].constant;
  const auto has_unary = elementwise_kernels().has_unary;
  if (!is_float32(node, graph) || weights.size() == 0 || !has_unary(op.f.kind) || !has_unary(op.g.kind) ||
      !has_unary(op.h.kind)) {
    return nullptr;
  }
  return std::make_unique<RecurrentKernel>(
      weights, static_cast<size_t>(op.gates()), op.cell == Cell::kGru && !op.reset_after,
      narrowing.fitted_to(1, size_at(weights.shape(), 1), size_at(weights.shape(), 0)));
}

}  // namespace oarlock::cpu
