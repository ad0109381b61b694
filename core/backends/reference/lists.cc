#include "core/graph/ops/lists.h"

#include <array>

#include "core/backends/reference/kernel.h"
#include "core/backends/reference/strided.h"
#include "core/base/limits.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/rules.h"

namespace oarlock::reference {
namespace {

ptrdiff_t position_in(const std::vector<Tensor>& items, const Tensor& position) {
  return static_cast<ptrdiff_t>(wrap_index(op::int_at(position, 0), std::ssize(items)));
}

// The items of input 0, to be changed.
std::vector<Tensor> take_items(const Call& call) {
  auto& items = *static_cast<std::vector<Tensor>*>(call.inputs[0].owner().get());
  if (call.is_spare(0)) return std::move(items);
  return items;
}

void list_insert(const op::ListInsert&, const Call& call) {
  std::vector<Tensor> items = take_items(call);
  const bool appends = !call.optional(2) || op::int_at(call.inputs[2], 0) == std::ssize(items);
  items.insert(appends ? items.end() : items.begin() + position_in(items, call.inputs[2]), call.inputs[1]);
  call.outputs[0] = Tensor::list(call.inputs[0].dtype(), std::move(items));
}

void list_scatter(const op::ListScatter&, const Call& call) {
  const std::vector<int64_t> positions = call.inputs[1].to_ints();
  const std::vector<Tensor> added = call.inputs[2].is_list() ? call.inputs[2].items() : std::vector{call.inputs[2]};
  if (added.size() != positions.size())
    fail(ErrorCode::kInvalidArgument, "it has ", added.size(), " items for ", positions.size(), " positions");
  std::vector<Tensor> items = call.inputs[0].is_list() ? take_items(call) : std::vector<Tensor>();
  const int64_t length = call.inputs[0].is_list() ? 0 : op::int_at(call.inputs[0], 0);
  constexpr int64_t kMostItems = 1 << 24;
  for (size_t i = 0; i < added.size(); ++i) {
    const auto position = static_cast<size_t>(positions[i]);
    const int64_t last = std::max(length - 1, positions[i]);
    if (positions[i] < 0 || last >= kMostItems)
      fail(ErrorCode::kInvalidArgument, "a list has no position ", positions[i] < 0 ? positions[i] : last);
    if (last >= std::ssize(items)) {
      const Charge room(static_cast<uint64_t>(last) + 1, sizeof(Tensor));
      items.resize(static_cast<size_t>(last + 1), Tensor::zeros(added[0].dtype(), added[0].shape()));
    }
    items[position] = added[i];
  }
  call.outputs[0] = Tensor::list(call.inputs[2].dtype(), std::move(items));
}

void list_erase(const op::ListErase&, const Call& call) {
  std::vector<Tensor> items = take_items(call);
  items.erase(items.begin() + position_in(items, call.inputs[1]));
  call.outputs[0] = Tensor::list(call.inputs[0].dtype(), std::move(items));
}

void list_at(const op::ListAt&, const Call& call) {
  const std::vector<Tensor>& items = call.inputs[0].items();
  call.outputs[0] = *(items.begin() + position_in(items, call.inputs[1]));
}

void list_length(const op::ListLength&, const Call& call) {
  *call.outputs[0].data<int64_t>() = std::ssize(call.inputs[0].items());
}

void list_concat(const op::ListConcat& op, const Call& call) {
  std::vector<Tensor> items = call.inputs[0].items();
  if (items.empty()) fail(ErrorCode::kInvalidArgument, "the list is empty");
  for (Tensor& item : items) {
    if (op.stack) item = compute(op::Unsqueeze{}, {item, Tensor::scalar(op.axis)});
  }
  call.outputs[0] = compute(op::Concat{op.axis}, items, 1)[0];
}

void list_split(const op::ListSplit& op, const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor* given = call.optional(1);
  std::vector<int64_t> sizes;
  Charge room;
  constexpr size_t kBytesPerPart = sizeof(Value) + sizeof(Tensor);
  if (given != nullptr && given->rank() == 1) {
    room.add(given->size(), kBytesPerPart);
    sizes = given->to_ints();
  } else {
    const int64_t size = given != nullptr ? op::int_at(*given, 0) : 1;
    if (size <= 0) fail(ErrorCode::kInvalidArgument, "a part cannot have size ", size);
    const int64_t whole = AxisSplit(x.shape(), op.axis).size;
    room.add(static_cast<uint64_t>(whole / size), kBytesPerPart);
    for (int64_t left = whole; left > 0; left -= size) sizes.push_back(std::min(size, left));
  }
  std::vector<Tensor> parts = compute(op::Split{op.axis}, std::array{x, Tensor::from_ints(sizes)}, sizes.size());
  for (Tensor& part : parts) {
    if (given == nullptr) part = compute(op::Squeeze{}, {part, Tensor::scalar(op.axis)});
  }
  call.outputs[0] = Tensor::list(x.dtype(), std::move(parts));
}

constexpr std::array kKernels = {
    kKernel<op::ListInsert, list_insert>,   kKernel<op::ListErase, list_erase>,   kKernel<op::ListAt, list_at>,
    kKernel<op::ListLength, list_length>,   kKernel<op::ListConcat, list_concat>, kKernel<op::ListSplit, list_split>,
    kKernel<op::ListScatter, list_scatter>,
};

}  // namespace

std::span<const Kernel> list_kernels() { return kKernels; }

}  // namespace oarlock::reference
