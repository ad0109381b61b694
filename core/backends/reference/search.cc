#include "core/graph/ops/search.h"

#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "core/backends/reference/box_index.h"
#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/pace.h"
#include "core/backends/reference/strided.h"
#include "core/backends/reference/taps.h"
#include "core/base/function_ref.h"
#include "core/graph/ops/rules.h"

namespace oarlock::reference {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

// Unsigned numbers in the same order as the elements, so that each search exists once for all types.
void load_keys(const Tensor& x, int64_t first, int64_t step, std::span<uint64_t> keys) {
  const int64_t total = std::ssize(keys);
  if (!is_float(x.dtype())) {
    load(x, first, step, total, keys.data());
    for (uint64_t& key : keys) key ^= x.dtype() == DType::kUInt64 ? 0 : kSignBit;
    return;
  }
  std::array<double, kChunk> values;
  for (int64_t done = 0; done < total; done += kChunk) {
    const int64_t count = std::min(kChunk, total - done);
    load(x, first + done * step, step, count, values.data());
    for (int64_t i = 0; i < count; ++i) {
      const double value = values.data()[i] + 0.0;  // Turns -0 into 0.
      const auto bits = std::bit_cast<uint64_t>(value);
      keys.data()[done + i] = std::isnan(value) ? UINT64_MAX : (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
    }
  }
}

std::vector<uint64_t> all_keys(const Tensor& x) {
  std::vector<uint64_t> keys(x.size());
  load_keys(x, 0, 1, keys);
  return keys;
}

// A key and its position. The best has the smallest key, and then the smallest position.
using Ranked = std::pair<uint64_t, int64_t>;

void rank_keys(std::span<const uint64_t> keys, bool largest, int64_t count, std::vector<Ranked>& ranked) {
  ranked.resize(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) ranked[i] = {largest ? ~keys[i] : keys[i], static_cast<int64_t>(i)};
  std::partial_sort(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(count), ranked.end());
}

void for_each_line(const Tensor& x, const AxisSplit& split,
                   FunctionRef<void(int64_t outer, int64_t inner, std::span<const uint64_t> keys)> visit) {
  std::vector<uint64_t> keys(static_cast<size_t>(split.size));
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t inner = 0; inner < split.inner; ++inner) {
      load_keys(x, outer * split.size * split.inner + inner, split.inner, keys);
      visit(outer, inner, keys);
    }
  }
}

void arg_extreme(const op::ArgExtreme& op, const Call& call) {
  int64_t* out = call.outputs[0].data<int64_t>();
  const uint64_t flip = op.largest ? 0 : UINT64_MAX;
  for_each_line(call.inputs[0], {call.inputs[0].shape(), op.axis},
                [&](int64_t, int64_t, std::span<const uint64_t> keys) {
                  uint64_t best = 0;
                  *out = 0;
                  for (size_t i = 0; i < keys.size(); ++i) {
                    const uint64_t key = keys[i] ^ flip;
                    if (key < best || (key == best && !op.last)) continue;
                    best = key;
                    *out = static_cast<int64_t>(i);
                  }
                  ++out;
                });
}

void top_k(const op::TopK& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const AxisSplit split(x.shape(), op.axis);
  const int64_t k = op::int_at(call.inputs[1], 0);
  std::vector<Ranked> ranked;
  for_each_line(x, split, [&](int64_t outer, int64_t inner, std::span<const uint64_t> keys) {
    rank_keys(keys, op.largest, k, ranked);
    for (int64_t i = 0; i < k; ++i) {
      const int64_t position = ranked.data()[i].second;
      const int64_t out = (outer * k + i) * split.inner + inner;
      copy_elements(x, (outer * split.size + position) * split.inner + inner, call.outputs[0], out);
      if (call.outputs.size() > 1) call.outputs[1].data<int64_t>()[out] = position;
    }
  });
}

void pool_arg_max(const op::PoolArgMax& op, const Call& call) {
  const Shape& shape = call.inputs[0].shape();
  const Dims input = spatial_axes(shape);
  const op::Placement placement = op::place(op.window, input);
  const std::vector<uint64_t> keys = all_keys(call.inputs[0]);
  const Tensor taps(DType::kInt64, op.window.kernel);
  int64_t* out = call.outputs[0].data<int64_t>();
  Dims position = Dims::filled(input.rank(), 0);
  for (int64_t image = 0; image < shape[0]; ++image) {
    do {
      find_taps(op.window, placement, input, position, false, taps.values<int64_t>());
      for (int64_t channel = 0; channel < shape.back(); ++channel, ++out) {
        const auto key = [&](int64_t tap) {
          return keys.data()[(image * input.count() + tap) * shape.back() + channel];
        };
        pace(count_of(taps));
        *out = -1;
        for (const int64_t tap : taps.values<int64_t>()) {
          if (tap >= 0 && (*out < 0 || key(tap) > key(*out))) *out = tap;
        }
      }
    } while (advance(position, placement.output));
  }
}

void non_zero(const op::NonZero&, const Call& call) {
  const Tensor mask = convert(call.inputs[0], DType::kBool);
  const int64_t found = count_of(mask) - std::ranges::count(mask.values<uint8_t>(), 0);
  call.outputs[0] = Tensor(DType::kInt64, {mask.rank(), found});
  int64_t* out = call.outputs[0].data<int64_t>();
  const std::span<const uint8_t> flags = mask.values<uint8_t>();
  const auto is_set = [](uint8_t flag) { return flag != 0; };
  for (auto next = flags.begin(); (next = std::find_if(next, flags.end(), is_set)) != flags.end(); ++next, ++out) {
    int64_t index = next - flags.begin();
    for (int axis = mask.rank() - 1; axis > 0; index /= mask.shape()[axis--])
      out[axis * found] = index % mask.shape()[axis];
    if (mask.rank() > 0) *out = index;
  }
}

void unique_rows(const op::UniqueRows& op, const Call& call) {
  const std::vector<uint64_t> keys = all_keys(call.inputs[0]);
  const auto rows = static_cast<size_t>(call.inputs[0].shape()[0]);
  const auto width = static_cast<size_t>(call.inputs[0].shape()[1]);
  const auto before = [&](size_t a, size_t b) {
    return std::ranges::lexicographical_compare(std::span(keys).subspan(a * width, width),
                                                std::span(keys).subspan(b * width, width));
  };
  std::map<size_t, int64_t, decltype(before)> groups(before);  // From a first occurrence to its place in the result.
  std::vector<const int64_t*> group_of(rows);
  for (size_t row = 0; row < rows; ++row) group_of[row] = &groups.try_emplace(row, std::ssize(groups)).first->second;

  std::vector<int64_t> firsts(groups.size());
  for (int64_t place = 0; auto& [row, group] : groups) {
    if (op.sorted) group = place++;
    firsts.data()[group] = static_cast<int64_t>(row);
  }
  std::vector<int64_t> inverse(rows);
  std::vector<int64_t> counts(groups.size());
  for (size_t row = 0; row < rows; ++row) ++counts.data()[inverse[row] = *group_of[row]];
  call.set_output(0, Tensor::from_ints(firsts));
  call.set_output(1, Tensor::from_ints(inverse));
  call.set_output(2, Tensor::from_ints(counts));
}

Box corners_of(const float* values, bool centred) {
  Box box;
  for (size_t i = 0; i < 2; ++i) {
    box[i] = centred ? values[i] - values[i + 2] / 2 : std::min(values[i], values[i + 2]);
    box[i + 2] = centred ? values[i] + values[i + 2] / 2 : std::max(values[i], values[i + 2]);
  }
  return box;
}

void non_max_suppression(const op::NonMaxSuppression& op, const Call& call) {
  const Tensor boxes = convert(call.inputs[0], DType::kFloat32);
  const Tensor scores = convert(call.inputs[1], DType::kFloat32);
  const int64_t limit = op::int_at(call.inputs[2], 0);
  const auto max_overlap = static_cast<float>(number_of(call.inputs[3]));
  const double min_score = call.optional(4) ? number_of(call.inputs[4]) : -HUGE_VAL;
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  std::vector<int64_t> selected;
  std::vector<std::pair<float, int64_t>> candidates;  // A heap, whose top is the best score and then the first box.
  for (int64_t line = 0; line * count < count_of(scores); ++line) {
    candidates.clear();
    BoxIndex kept(false);
    for (int64_t i = 0; i < count; ++i) {
      if (const float score = scores.data<float>()[line * count + i]; score > min_score)
        candidates.emplace_back(score, -i);
    }
    std::ranges::make_heap(candidates);
    for (; !candidates.empty() && std::ssize(kept) < limit; candidates.pop_back()) {
      std::ranges::pop_heap(candidates);
      const int64_t index = -candidates.back().second;
      const Box box = corners_of(boxes.data<float>() + (line / classes * count + index) * 4, op.centred);
      if (kept.covers(box, max_overlap)) continue;
      kept.add(box);
      selected.insert(selected.end(), {line / classes, line % classes, index});
    }
  }
  call.outputs[0] = Tensor::from_ints(selected).reshaped({std::ssize(selected) / 3, 3});
}

constexpr std::array kKernels = {
    kKernel<op::ArgExtreme, arg_extreme>,  kKernel<op::TopK, top_k>,
    kKernel<op::PoolArgMax, pool_arg_max>, kKernel<op::NonZero, non_zero>,
    kKernel<op::UniqueRows, unique_rows>,  kKernel<op::NonMaxSuppression, non_max_suppression>,
};

}  // namespace

std::span<const Kernel> search_kernels() { return kKernels; }

}  // namespace oarlock::reference
