// Embeddings and sequence pooling. Both check indices that arrive with the run, so they stay on the calling thread.
#include "core/graph/ops/sequence.h"

#include <cmath>

#include "core/backends/cpu/kernels/elementwise.h"
#include "core/backends/cpu/operators/operators.h"
#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {
namespace {

using op::BinaryKind;
using op::SegmentKind;

// Input 0 has rows, and input 1 says which of them make each row of the output.
class RowStep : public Step {
 public:
  explicit RowStep(const StepRequest& request)
      : node_(request.node),
        rows_(request.input_shape(0)[0]),
        width_(size_between(request.input_shape(0), 1, request.input_shape(0).rank())),
        index_count_(static_cast<size_t>(request.input_shape(1).count())),
        element_bytes_(size_of(request.dtype(0))) {}

 protected:
  std::span<const int64_t> indices(const StepContext& context) const {
    return {context.data<int64_t>(node_.inputs[1]), index_count_};
  }

  const Node& node_;
  int64_t rows_;
  size_t width_;
  size_t index_count_;
  size_t element_bytes_;
};

class LookupStep : public RowStep {
 public:
  using RowStep::RowStep;

  void run(const StepContext& context) const override {
    op::copy_rows(context.data<std::byte>(node_.inputs[0]), rows_, width_ * element_bytes_, indices(context),
                  context.data<std::byte>(node_.outputs[0]));
  }
};

class SegmentStep : public RowStep {
 public:
  using RowStep::RowStep;

  void run(const StepContext& context) const override {
    const std::span<const int64_t> offsets = indices(context);
    op::check_offsets(offsets, rows_);
    const InRows input{context.data(node_.inputs[0]), width_};
    const OutRows output{context.data(node_.outputs[0]), width_};
    for (size_t n = 0; n + 1 < offsets.size(); ++n) {
      reduce(input.from(static_cast<size_t>(offsets[n])), static_cast<size_t>(offsets[n + 1] - offsets[n]),
             output.from(n));
    }
  }

 private:
  void reduce(InRows input, size_t length, OutRows result) const {
    if (length == 0) {
      std::fill_n(result.data, width_, 0.0F);
      return;
    }
    std::copy_n(input.row(kind_ == SegmentKind::kLast ? length - 1 : 0), width_, result.data);
    if (kind_ == SegmentKind::kFirst || kind_ == SegmentKind::kLast) return;
    const BinaryKind combine = kind_ == SegmentKind::kMax ? BinaryKind::kMax : BinaryKind::kAdd;
    for (size_t row = 1; row < length; ++row) kernels_.binary(combine, {result}, {input.from(row)}, result, 1, width_);
    if (kind_ != SegmentKind::kMean && kind_ != SegmentKind::kRootMean) return;
    // ARMv7 has no division kernel.
    const auto count = static_cast<float>(length);
    const float factor = 1 / (kind_ == SegmentKind::kMean ? count : std::sqrt(count));
    kernels_.binary(BinaryKind::kMul, {result}, {{&factor, 0}, true}, result, 1, width_);
  }

  const ElementwiseKernels& kernels_ = elementwise_kernels();
  SegmentKind kind_ = node_.op.as<op::SegmentReduce>()->kind;
};

template <class Kind>
std::unique_ptr<Step> plan(const StepRequest& request) {
  return std::make_unique<Kind>(request);
}

}  // namespace

std::unique_ptr<Kernel> make_lookup(const Node& /*node*/, const Graph& /*graph*/) {
  return make_plain_kernel(plan<LookupStep>);
}

std::unique_ptr<Kernel> make_segment_reduce(const Node& node, const Graph& graph) {
  return is_float32(node, graph) ? make_plain_kernel(plan<SegmentStep>) : nullptr;
}

}  // namespace oarlock::cpu
