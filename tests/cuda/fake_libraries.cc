#include "tests/cuda/fake_libraries.h"

#include <cstring>

#include "core/backends/reference/reference.h"
#include "core/graph/ops/elementwise.h"

namespace oarlock::cuda::fake {
namespace {

Tensor cast(const Tensor& tensor, DType type) {
  return reference::evaluate({op::Cast{type}, {0}, {1}}, {&tensor, 1})[0];
}

}  // namespace

World& world() {
  static World world;
  return world;
}

World& new_world() { return world() = {}; }

Symbols open(Library library) {
  ++world().opened;
  const bool is_cudnn = library == Library::kCudnn;
  if (world().missing.contains(library)) throw ModuleError(is_cudnn ? "no cuDNN" : "no cuBLASLt");
  return is_cudnn ? cudnn_symbols() : cublaslt_symbols();
}

Tensor read_floats(const void* memory, DType type, int64_t count) {
  const Tensor stored(type, {count});
  std::memcpy(stored.raw(), memory, stored.bytes());
  return cast(stored, DType::kFloat32);
}

void write_floats(void* memory, DType type, const Tensor& values) {
  const Tensor stored = cast(values, type);
  std::memcpy(memory, stored.raw(), stored.bytes());
}

Tensor rounded(const Tensor& values) { return cast(cast(values, DType::kFloat16), DType::kFloat32); }

}  // namespace oarlock::cuda::fake
