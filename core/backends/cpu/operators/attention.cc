// Attention, a block of queries at a time, so that the scores never leave the cache.
#include <algorithm>
#include <cmath>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/kernels/reduction.h"
#include "core/backends/cpu/kernels/unpacked.h"
#include "core/backends/cpu/matrix.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"
#include "core/graph/ops/linear.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kQueryBlock = 48;

// A tensor of [batch, head, row, column], however its axes lie in memory.
class Heads {
 public:
  Heads(ValueId value, const Dims& strides) : value_(value), strides_(strides) {}

  static Heads of(ValueId value, const Shape& shape, bool heads_inner) {
    Dims strides = shape.strides();
    for (const int axis : {0, heads_inner ? 2 : 1}) {
      if (shape[axis] == 1) strides[axis] = 0;
    }
    if (heads_inner) std::swap(strides[1], strides[2]);
    return {value, strides};
  }

  OutRows rows(const StepContext& context, size_t batch, size_t head) const {
    const OutRows first{context.data(value_), size_at(strides_, 2)};
    return first.from(0, batch * size_at(strides_, 0) + head * size_at(strides_, 1));
  }
  bool repeats_along_rows() const { return strides_[3] == 0; }

 private:
  ValueId value_;
  Dims strides_;
};

class Attender {
 public:
  Attender(const StepRequest& request, const op::Attention& attention, const Shape& scores)
      : scale_(attention.scale),
        clears_masked_rows_(attention.clears_masked_rows),
        heads_(size_at(scores, 1)),
        queries_(size_at(scores, 2)),
        keys_(size_at(scores, 3)),
        blocks_(ceil_div(queries_, kQueryBlock)),
        q_(Heads::of(request.node.inputs[0], request.input_shape(0), attention.heads_inner)),
        k_(Heads::of(request.node.inputs[1], request.input_shape(1), attention.heads_inner)),
        v_(Heads::of(request.node.inputs[2], request.input_shape(2), attention.heads_inner)),
        mask_(request.node.input(3),
              broadcast_strides(request.has_input(3) ? request.input_shape(3) : Shape{}, scores)),
        output_(Heads::of(request.node.outputs[0], request.output_shape(), attention.heads_inner)),
        key_layout_(size_at(request.input_shape(0), 3), keys_, 1),
        value_layout_(keys_, size_at(request.output_shape(), 3), keys_),
        score_stride_(round_up<size_t>(keys_, 16)) {
    if (queries_ > 1) {
      scratch_.add(key_layout_.floats());
      values_offset_ = scratch_.add(value_layout_.floats());
    }
    scores_offset_ = scratch_.add(checked_product(std::min(kQueryBlock, queries_), score_stride_));
  }

  size_t blocks_per_head() const { return blocks_; }
  size_t scratch_bytes() const { return scratch_.bytes(); }

  void operator()(const StepContext& context, Range blocks, std::byte* scratch) const {
    const ElementwiseKernels& elementwise = elementwise_kernels();
    float* keys = floats_at(scratch, 0);
    float* values = floats_at(scratch, values_offset_);
    const OutRows scores{floats_at(scratch, scores_offset_), score_stride_};
    for (size_t block = blocks.begin; block < blocks.end && !context.workers.cancelled(); ++block) {
      const size_t batch = block / blocks_ / heads_;
      const size_t head = block / blocks_ % heads_;
      if (queries_ == 1) {
        attend_once(context, batch, head, scores);
        continue;
      }
      if (block == blocks.begin || block % blocks_ == 0) {
        key_layout_.pack({k_.rows(context, batch, head), true}, nullptr, keys);
        const OutRows packed{keys, 0};
        elementwise.binary(op::BinaryKind::kMul, {packed}, {{&scale_, 0}, true}, packed, 1, key_layout_.floats());
        value_layout_.pack({v_.rows(context, batch, head)}, nullptr, values);
      }
      const Range rows = Share{block % blocks_, blocks_}.of(queries_);
      const InRows mask = mask_.rows(context, batch, head).from(rows.begin);
      const bool adds_mask_apart = mask.data != nullptr && mask_.repeats_along_rows();
      key_layout_.multiply(
          keys, keys + key_layout_.floats(),
          {{q_.rows(context, batch, head).from(rows.begin)}, rows.size(), scores, adds_mask_apart ? InRows{} : mask});
      if (adds_mask_apart) elementwise.binary(op::BinaryKind::kAdd, {scores}, {mask, true}, scores, rows.size(), keys_);
      normalize(scores, mask, rows.size());
      value_layout_.multiply(values, values + value_layout_.floats(),
                             {{scores}, rows.size(), output_.rows(context, batch, head).from(rows.begin)});
    }
  }

 private:
  // A decoder's one query reads each key and value once, so they are not packed.
  void attend_once(const StepContext& context, size_t batch, size_t head, const OutRows& scores) const {
    const ElementwiseKernels& elementwise = elementwise_kernels();
    const InRows mask = mask_.rows(context, batch, head);
    unpacked_kernels().dot_rows(k_.rows(context, batch, head), q_.rows(context, batch, head).data, scores.data, keys_,
                                key_layout_.depth());
    elementwise.binary(op::BinaryKind::kMul, {scores}, {{&scale_, 0}, true}, scores, 1, keys_);
    if (mask.data != nullptr) {
      elementwise.binary(op::BinaryKind::kAdd, {scores}, {mask, mask_.repeats_along_rows()}, scores, 1, keys_);
    }
    normalize(scores, mask, 1);
    unpacked_kernels().sum_rows(v_.rows(context, batch, head), scores.data, output_.rows(context, batch, head).data,
                                keys_, value_layout_.columns());
  }

  // Makes weights of masked scores.
  void normalize(const OutRows& weights, const InRows& mask, size_t rows) const {
    reduction_kernels().softmax_rows(weights, weights, rows, keys_, false);
    if (mask.data == nullptr || !clears_masked_rows_) return;
    // The softmax of a row that is wholly masked is NaN.
    const auto is_masked = [](float value) { return std::isinf(value) && value < 0; };
    const size_t columns = mask_.repeats_along_rows() ? 1 : keys_;
    for (size_t row = 0; row < rows; ++row) {
      if (std::ranges::all_of(std::span(mask.from(row).data, columns), is_masked)) {
        std::fill_n(weights.from(row).data, keys_, 0.0F);
      }
    }
  }

  float scale_;
  bool clears_masked_rows_;
  size_t heads_;
  size_t queries_;
  size_t keys_;
  size_t blocks_;
  Heads q_;
  Heads k_;
  Heads v_;
  Heads mask_;
  Heads output_;
  MatrixLayout key_layout_;
  MatrixLayout value_layout_;
  size_t score_stride_;
  ScratchLayout scratch_;
  size_t values_offset_ = 0;
  size_t scores_offset_ = 0;
};

std::unique_ptr<Step> plan_attention(const StepRequest& request) {
  const op::Attention& attention = *request.node.op.as<op::Attention>();
  const Shape& q = request.input_shape(0);
  const int row_axis = attention.heads_inner ? 1 : 2;
  const Shape scores = {request.output_shape()[0], request.output_shape()[3 - row_axis], q[row_axis],
                        request.input_shape(1)[row_axis]};
  const Attender attender(request, attention, scores);
  const Loop loop{
      .items = size_between(scores, 0, 2) * attender.blocks_per_head(),
      .flops = 2 * static_cast<double>(scores.count()) * static_cast<double>(q[3] + request.output_shape()[3]),
      .moved = 2 * static_cast<double>(request.input_shape(1).count()),
      .scratch_bytes = attender.scratch_bytes()};
  return make_loop_step(loop, request.threads, attender);
}

}  // namespace

std::unique_ptr<Kernel> make_attention(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan_attention) : nullptr;
}

}  // namespace oarlock::cpu
