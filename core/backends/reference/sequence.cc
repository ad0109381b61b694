#include "core/graph/ops/sequence.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/backends/reference/kernel.h"
#include "core/backends/reference/pace.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"
#include "core/base/checked.h"

namespace oarlock::reference {
namespace {

using op::SegmentKind;

// Offsets that have been checked against the number of items.
class Offsets {
 public:
  Offsets(const Tensor& tensor, int64_t items) : offsets_(tensor.values<int64_t>()) {
    op::check_offsets(offsets_, items);
  }

  int64_t count() const { return std::ssize(offsets_) - 1; }
  int64_t first(int64_t sequence) const { return offsets_[static_cast<size_t>(sequence)]; }
  int64_t end(int64_t sequence) const { return first(sequence + 1); }
  int64_t length(int64_t sequence) const { return end(sequence) - first(sequence); }

 private:
  std::span<const int64_t> offsets_;
};

void require(const op::Require& op, const Call& call) {
  const std::span<const bool> conditions = call.inputs[1].values<bool>();
  if (std::ranges::count(conditions, false) > 0) fail(ErrorCode::kInvalidArgument, op.message);
  copy_elements(call.inputs[0], 0, call.outputs[0], 0, static_cast<int64_t>(call.inputs[0].size()));
}

void lookup(const op::Lookup&, const Call& call) {
  const Tensor& table = call.inputs[0];
  op::copy_rows(table.data<std::byte>(), table.shape()[0],
                byte_size(table.dtype(), table.shape().slice(1, table.rank())), call.inputs[1].values<int64_t>(),
                call.outputs[0].data<std::byte>());
}

void ranges(const op::Ranges&, const Call& call) {
  const std::span<const int64_t> starts = call.inputs[0].values<int64_t>();
  const std::span<const int64_t> ends = call.inputs[1].values<int64_t>();
  std::vector<int64_t> offsets = {0};
  for (size_t i = 0; i < starts.size(); ++i) {
    if (starts[i] < 0 || ends[i] < starts[i]) {
      fail(ErrorCode::kInvalidArgument, "a sequence cannot run from ", starts[i], " to ", ends[i]);
    }
    offsets.push_back(checked_add(offsets.back(), ends[i] - starts[i]));
  }
  const Tensor joined(DType::kInt64, {offsets.back()});
  for (size_t i = 0; i < starts.size(); ++i) {
    std::iota(joined.data<int64_t>() + offsets[i], joined.data<int64_t>() + offsets[i + 1], starts[i]);
  }
  call.set_output(0, joined);
  call.set_output(1, Tensor::from_ints(offsets));
}

void segment_ids(const op::SegmentIds&, const Call& call) {
  const Offsets offsets(call.inputs[0], call.outputs[0].shape()[0]);
  int64_t* ids = call.outputs[0].data<int64_t>();
  for (int64_t n = 0; n < offsets.count(); ++n) ids = std::fill_n(ids, offsets.length(n), n);
}

void find_maximums(const float* x, int64_t first, int64_t end, int64_t width, int64_t* rows) {
  std::fill_n(rows, width, first < end ? first : -1);
  for (int64_t row = first + 1; row < end; ++row) {
    for (int64_t i = 0; i < width; ++i) {
      if (x[row * width + i] > x[rows[i] * width + i]) rows[i] = row;
    }
  }
}

void reduce_rows(SegmentKind kind, const float* x, int64_t rows, int64_t width, float* out) {
  if (rows == 0) {
    std::fill_n(out, width, 0.0F);
    return;
  }
  std::copy_n(kind == SegmentKind::kLast ? x + (rows - 1) * width : x, width, out);
  if (kind == SegmentKind::kFirst || kind == SegmentKind::kLast) return;
  for (const float* row = x + width; row < x + rows * width; row += width) {
    if (kind == SegmentKind::kMax) {
      for (int64_t i = 0; i < width; ++i) out[i] = maximum(out[i], row[i]);
    } else {
      for (int64_t i = 0; i < width; ++i) out[i] += row[i];
    }
  }
  if (kind != SegmentKind::kMean && kind != SegmentKind::kRootMean) return;
  const float divisor = kind == SegmentKind::kMean ? static_cast<float>(rows) : std::sqrt(static_cast<float>(rows));
  for (int64_t i = 0; i < width; ++i) out[i] /= divisor;
}

void segment_reduce(const op::SegmentReduce& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const Offsets offsets(call.inputs[1], x.shape()[0]);
  const int64_t width = x.shape().count(1, x.rank());
  for (int64_t n = 0; n < offsets.count(); ++n) {
    if (op.kind == SegmentKind::kArgMax) {
      find_maximums(x.data<float>(), offsets.first(n), offsets.end(n), width, y.data<int64_t>() + n * width);
    } else {
      reduce_rows(op.kind, x.data<float>() + offsets.first(n) * width, offsets.length(n), width,
                  y.data<float>() + n * width);
    }
  }
}

void step_order(const op::StepOrder& op, const Call& call) {
  const int64_t total = call.inputs[0].values<int64_t>().back();
  const Offsets offsets(call.inputs[0], total);
  const std::span<int64_t> order = call.outputs[0].values<int64_t>();
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t n) { return std::pair(-offsets.length(n), n); });

  const Tensor items(DType::kInt64, {total});
  const Tensor places(DType::kInt64, {total});
  std::vector<int64_t> steps = {0};
  for (int64_t place = 0, step = 0; place < total; ++step) {
    for (const int64_t n : order) {
      if (offsets.length(n) <= step) break;
      const int64_t item = op.reverse ? offsets.end(n) - 1 - step : offsets.first(n) + step;
      items.data<int64_t>()[place] = item;
      places.data<int64_t>()[item] = place++;
    }
    steps.push_back(place);
  }
  call.set_output(1, items);
  call.set_output(2, places);
  call.set_output(3, Tensor::from_ints(steps));
}

void decode_sequence(const float* scores, const float* weights, size_t length, size_t tags, int64_t* path) {
  std::vector<float> best(tags);
  std::vector<float> next(tags);
  std::vector<int32_t> previous(length * tags);
  for (size_t tag = 0; tag < tags; ++tag) best[tag] = weights[tag] + scores[tag];
  for (size_t step = 1; step < length; ++step) {
    pace(static_cast<int64_t>(tags * tags));
    std::ranges::fill(next, -INFINITY);
    int32_t* sources = &previous[step * tags];
    for (size_t from = 0; from < tags; ++from) {
      const float* transitions = weights + (2 + from) * tags;
      for (size_t to = 0; to < tags; ++to) {
        const float score = best[from] + transitions[to];
        sources[to] = score > next[to] ? static_cast<int32_t>(from) : sources[to];
        next[to] = std::max(next[to], score);
      }
    }
    for (size_t tag = 0; tag < tags; ++tag) best[tag] = next[tag] + scores[step * tags + tag];
  }
  for (size_t tag = 0; tag < tags; ++tag) best[tag] += weights[tags + tag];
  path[length - 1] = std::ranges::max_element(best) - best.begin();
  for (size_t step = length - 1; step > 0; --step)
    path[step - 1] = previous[step * tags + static_cast<size_t>(path[step])];
}

void viterbi(const op::Viterbi&, const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const Offsets offsets(call.inputs[2], shape[0]);
  for (int64_t n = 0; n < offsets.count(); ++n) {
    if (offsets.length(n) == 0) continue;
    decode_sequence(call.inputs[0].data<float>() + offsets.first(n) * shape[1], call.inputs[1].data<float>(),
                    static_cast<size_t>(offsets.length(n)), static_cast<size_t>(shape[1]),
                    call.outputs[0].data<int64_t>() + offsets.first(n));
  }
}

constexpr std::array kKernels = {
    kKernel<op::Lookup, lookup>,
    kKernel<op::Ranges, ranges>,
    kKernel<op::Require, require>,
    kKernel<op::SegmentIds, segment_ids>,
    kKernel<op::SegmentReduce, segment_reduce>,
    kKernel<op::StepOrder, step_order>,
    kKernel<op::Viterbi, viterbi>,
};

}  // namespace

std::span<const Kernel> sequence_kernels() { return kKernels; }

}  // namespace oarlock::reference
