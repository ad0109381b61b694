#include "paddle/tensor.h"

#include <utility>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "core/backends/cuda/cuda.h"

using namespace oarlock;
using namespace oarlock::capi;

namespace {

template <class Enum>
constexpr bool same(Enum ours, int32_t theirs) {
  return static_cast<int32_t>(ours) == theirs;
}
static_assert(same(DType::kFloat32, PADDLE_DTYPE_FLOAT32) && same(DType::kFloat64, PADDLE_DTYPE_FLOAT64) &&
              same(DType::kFloat16, PADDLE_DTYPE_FLOAT16) && same(DType::kBFloat16, PADDLE_DTYPE_BFLOAT16) &&
              same(DType::kInt8, PADDLE_DTYPE_INT8) && same(DType::kInt16, PADDLE_DTYPE_INT16) &&
              same(DType::kInt32, PADDLE_DTYPE_INT32) && same(DType::kInt64, PADDLE_DTYPE_INT64) &&
              same(DType::kUInt8, PADDLE_DTYPE_UINT8) && same(DType::kUInt16, PADDLE_DTYPE_UINT16) &&
              same(DType::kUInt32, PADDLE_DTYPE_UINT32) && same(DType::kUInt64, PADDLE_DTYPE_UINT64) &&
              same(DType::kBool, PADDLE_DTYPE_BOOL));
static_assert(same(Memory::kHost, PADDLE_MEMORY_HOST) && same(Memory::kCuda, PADDLE_MEMORY_CUDA));

bool is_dtype(paddle_dtype dtype) { return dtype >= 0 && dtype <= PADDLE_DTYPE_BOOL; }

DType read_dtype(paddle_dtype dtype) { return read_enum(dtype, DType::kBool, "element type"); }

Shape read_shape(const int64_t* axes, uint32_t rank) {
  if (rank > kMaxRank) fail(ErrorCode::kInvalidArgument, "a tensor has at most ", kMaxRank, " axes, not ", rank);
  const std::span<const int64_t> given = array(axes, rank, "shape");
  for (const int64_t axis : given) {
    if (axis < 0) fail(ErrorCode::kInvalidArgument, "a tensor cannot have an axis of size ", axis);
  }
  return Shape(given);
}

}  // namespace

uint32_t paddle_dtype_size(paddle_dtype dtype) {
  return is_dtype(dtype) ? static_cast<uint32_t>(size_of(static_cast<DType>(dtype))) : 0;
}

// The names are literals, so they end in a NUL.
const char* paddle_dtype_name(paddle_dtype dtype) {
  return is_dtype(dtype) ? name_of(static_cast<DType>(dtype)).data() : nullptr;
}

paddle_status* paddle_tensor_create(paddle_dtype dtype, const int64_t* shape, uint32_t rank, paddle_tensor** tensor) {
  return guard([&] {
    paddle_tensor*& made = result(tensor, "tensor");
    made = new paddle_tensor{Tensor::zeros(read_dtype(dtype), read_shape(shape, rank))};
  });
}

paddle_status* paddle_tensor_create_pinned(const char* device, paddle_dtype dtype, const int64_t* shape, uint32_t rank,
                                           paddle_tensor** tensor) {
  return guard([&] {
    paddle_tensor*& made = result(tensor, "tensor");
    made =
        new paddle_tensor{cuda::pinned_zeros(not_null(device, "device"), read_dtype(dtype), read_shape(shape, rank))};
  });
}

paddle_status* paddle_tensor_wrap(paddle_dtype dtype, const int64_t* shape, uint32_t rank, void* data,
                                  uint64_t byte_count, paddle_memory memory, paddle_tensor** tensor) {
  return guard([&] {
    paddle_tensor*& made = result(tensor, "tensor");
    // Kernels may hand even an empty tensor to memcpy, which takes no NULL.
    alignas(8) static constinit std::byte nothing[8] = {};
    Tensor view(read_dtype(dtype), read_shape(shape, rank), byte_count == 0 ? nothing : not_null(data, "data"), {},
                read_enum(memory, Memory::kCuda, "kind of memory"));
    if (byte_count != view.bytes()) {
      fail(ErrorCode::kInvalidArgument, "a ", view.dtype(), " tensor of shape ", view.shape(), " needs ", view.bytes(),
           " bytes, not ", byte_count);
    }
    if ((reinterpret_cast<uintptr_t>(view.raw()) & (size_of(view.dtype()) - 1)) != 0) {
      fail(ErrorCode::kInvalidArgument, view.dtype(), " data must be aligned to ", size_of(view.dtype()), " bytes");
    }
    made = new paddle_tensor{std::move(view)};
  });
}

paddle_status* paddle_tensor_create_list(paddle_dtype dtype, const paddle_tensor* const* items, uint32_t count,
                                         paddle_tensor** list) {
  return guard([&] {
    paddle_tensor*& made = result(list, "list");
    const DType type = read_dtype(dtype);
    std::vector<Tensor> shared;
    for (const paddle_tensor* handle : array(items, count, "items")) {
      const Tensor& item = not_null(handle, "an item")->tensor;
      if (item.is_list() || item.memory() != Memory::kHost) {
        fail(ErrorCode::kInvalidArgument, "item ", shared.size(), " of a list must be an array in host memory");
      }
      if (item.dtype() != type) {
        fail(ErrorCode::kInvalidArgument, "item ", shared.size(), " of a list of ", type, " is ", item.dtype());
      }
      shared.push_back(item);
    }
    made = new paddle_tensor{Tensor::list(type, std::move(shared))};
  });
}

void paddle_tensor_destroy(paddle_tensor* tensor) { delete tensor; }

paddle_dtype paddle_tensor_dtype(const paddle_tensor* tensor) {
  return tensor ? static_cast<paddle_dtype>(tensor->tensor.dtype()) : 0;
}

uint32_t paddle_tensor_rank(const paddle_tensor* tensor) {
  return tensor ? static_cast<uint32_t>(tensor->tensor.rank()) : 0;
}

const int64_t* paddle_tensor_shape(const paddle_tensor* tensor) {
  return tensor ? tensor->tensor.shape().begin() : nullptr;
}

uint64_t paddle_tensor_element_count(const paddle_tensor* tensor) { return tensor ? tensor->tensor.size() : 0; }

paddle_memory paddle_tensor_memory(const paddle_tensor* tensor) {
  return tensor ? static_cast<paddle_memory>(tensor->tensor.memory()) : 0;
}

void* paddle_tensor_data(const paddle_tensor* tensor) { return tensor ? tensor->tensor.raw() : nullptr; }

int32_t paddle_tensor_is_list(const paddle_tensor* tensor) { return tensor && tensor->tensor.is_list(); }

uint32_t paddle_tensor_list_size(const paddle_tensor* list) {
  return paddle_tensor_is_list(list) ? static_cast<uint32_t>(list->tensor.items().size()) : 0;
}

paddle_status* paddle_tensor_list_item(const paddle_tensor* list, uint32_t index, paddle_tensor** item) {
  return guard([&] {
    paddle_tensor*& made = result(item, "item");
    if (!not_null(list, "list")->tensor.is_list()) fail(ErrorCode::kInvalidArgument, "the tensor is not a list");
    const std::vector<Tensor>& items = list->tensor.items();
    if (index >= items.size()) fail(ErrorCode::kInvalidArgument, "a list of ", items.size(), " has no item ", index);
    made = new paddle_tensor{items[index]};
  });
}
