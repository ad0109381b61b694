#include "core/graph/ops/indexing.h"

#include <array>
#include <utility>

#include "core/backends/reference/convert.h"
#include "core/backends/reference/kernel.h"
#include "core/backends/reference/scalar.h"
#include "core/backends/reference/strided.h"

namespace oarlock::reference {
namespace {

// Runs of `length` elements of x, in the order of the gathered result or of the updates.
struct Blocks {
  std::vector<int64_t> offsets;
  int64_t length = 1;
};

Blocks find_elements(const Call& call, int64_t axis) {
  const Shape& shape = call.inputs[0].shape();
  const int along = normalize_axis(axis, shape.rank());
  Dims strides = shape.strides();
  const int64_t stride = std::exchange(strides[along], 0);
  Blocks blocks{call.inputs[1].to_ints()};
  int64_t* offset = blocks.offsets.data();
  for (Rows rows(call.inputs[1].shape(), {strides}); !rows.done(); rows.next()) {
    for (int64_t i = 0; i < rows.length(); ++i, ++offset) {
      *offset = rows.offset(0) + i * rows.step(0) + wrap_index(*offset, shape[along]) * stride;
    }
  }
  return blocks;
}

Blocks find_blocks(const Call& call, int batch_axes) {
  const Shape& shape = call.inputs[0].shape();
  const Shape& listed = call.inputs[1].shape();
  const int end = batch_axes + static_cast<int>(listed.back());
  const int64_t per_batch = listed.count(batch_axes, listed.rank() - 1);
  const std::vector<int64_t> coordinates = call.inputs[1].to_ints();
  const int64_t* coordinate = coordinates.data();
  Blocks blocks{{}, shape.count(end, shape.rank())};
  blocks.offsets.reserve(static_cast<size_t>(listed.count(0, listed.rank() - 1)));
  for (int64_t batch = 0, batches = shape.count(0, batch_axes); batch < batches; ++batch) {
    for (int64_t i = 0; i < per_batch; ++i) {
      int64_t block = batch;
      for (int axis = batch_axes; axis < end; ++axis)
        block = block * shape[axis] + wrap_index(*coordinate++, shape[axis]);
      blocks.offsets.push_back(block * blocks.length);
    }
  }
  return blocks;
}

void gather(const Blocks& blocks, const Call& call) {
  const Tensor& x = call.inputs[0];
  const auto size = static_cast<int64_t>(size_of(x.dtype()));
  std::byte* to = call.outputs[0].data<std::byte>();
  for (const int64_t offset : blocks.offsets) {
    to = std::copy_n(x.data<std::byte>() + offset * size, blocks.length * size, to);
  }
}

template <class Wide>
Wide merge(op::BinaryKind kind, Wide a, Wide b) {
  if (kind == op::BinaryKind::kMax) return maximum(a, b);
  if (kind == op::BinaryKind::kMin) return minimum(a, b);
  return kind == op::BinaryKind::kMul ? multiply(a, b) : add(a, b);
}

void scatter(const Blocks& blocks, std::optional<op::BinaryKind> combine, const Call& call) {
  const Tensor& updates = call.inputs[2];
  const Tensor& y = call.outputs[0];
  if (call.is_spare(0)) {
    call.outputs[0] = call.inputs[0];
  } else {
    copy_elements(call.inputs[0], 0, y, 0, count_of(y));
  }
  with_widest_type(y.dtype(), [&]<class Wide>(Wide) {
    std::array<Wide, kChunk> old_values;
    std::array<Wide, kChunk> new_values;
    int64_t read = 0;
    for (const int64_t offset : blocks.offsets) {
      if (!combine) copy_elements(updates, read, y, offset, blocks.length);
      for (int64_t first = 0; combine && first < blocks.length; first += kChunk) {
        const int64_t count = std::min(kChunk, blocks.length - first);
        load(y, offset + first, 1, count, old_values.data());
        load(updates, read + first, 1, count, new_values.data());
        for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
          new_values[i] = merge(*combine, old_values[i], new_values[i]);
        }
        store(new_values.data(), count, y, offset + first);
      }
      read += blocks.length;
    }
  });
}

void gather_elements(const op::GatherElements& op, const Call& call) { gather(find_elements(call, op.axis), call); }
void gather_nd(const op::GatherNd& op, const Call& call) {
  gather(find_blocks(call, static_cast<int>(op.batch_axes)), call);
}
void scatter_nd(const op::ScatterNd& op, const Call& call) { scatter(find_blocks(call, 0), op.combine, call); }

void scatter_elements(const op::ScatterElements& op, const Call& call) {
  scatter(find_elements(call, op.axis), op.combine, call);
}

constexpr std::array kKernels = {
    kKernel<op::GatherElements, gather_elements>,
    kKernel<op::ScatterElements, scatter_elements>,
    kKernel<op::GatherNd, gather_nd>,
    kKernel<op::ScatterNd, scatter_nd>,
};

}  // namespace

std::span<const Kernel> indexing_kernels() { return kKernels; }

}  // namespace oarlock::reference
