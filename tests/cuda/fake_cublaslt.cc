#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <map>

#include "core/backends/cuda/module/libraries/cublaslt_api.h"
#include "tests/cuda/fake_libraries.h"

namespace oarlock::cuda::fake {
namespace {

using namespace cublaslt;

constexpr size_t kWorkspaceBytes = 1000;

struct Record {
  int type = 0;  // Of a matrix, or of an operation's arithmetic.
  int64_t rows = 0, columns = 0, stride = 0;
  std::map<int, uint64_t> attributes;

  int64_t get(int attribute, int64_t otherwise) const {
    return attributes.contains(attribute) ? static_cast<int64_t>(attributes.at(attribute)) : otherwise;
  }
};

Record& record(void* object) { return *static_cast<Record*>(object); }

int create(void** object, const Record& first = {}) {
  *object = new Record(first);
  ++world().objects;
  return 0;
}

int destroy(void* object) {
  delete &record(object);
  --world().objects;
  return 0;
}

int set(void* object, int attribute, const void* value, size_t bytes) {
  std::memcpy(&(record(object).attributes[attribute] = 0), value, bytes);
  return 0;
}

// Column-major.
struct Matrix {
  Matrix(const void* memory, void* description, int64_t alignment)
      : layout(record(description)),
        type(layout.type == kHalf ? DType::kFloat16 : DType::kFloat32),
        count(layout.get(kBatchCount, 1)),
        values(read_floats(memory, type, index(count - 1, layout.rows - 1, layout.columns - 1) + 1)) {
    REQUIRE(layout.stride >= layout.rows);
    REQUIRE(is_aligned(memory, static_cast<uint64_t>(alignment)));
  }

  int64_t index(int64_t matrix, int64_t row, int64_t column) const {
    return matrix * layout.get(kBatchStride, 0) + column * layout.stride + row;
  }
  float& at(int64_t matrix, int64_t row, int64_t column) const {
    return values.data<float>()[index(matrix, row, column)];
  }

  const Record& layout;
  DType type;
  int64_t count;
  Tensor values;
};

// The algorithm is the alignments that it relies on: of the four matrices, and of the bias.
int choose(void* /*handle*/, void* operation, void* /*a*/, void* /*b*/, void* /*c*/, void* /*d*/, void* preference,
           int wanted, Choice* choices, int* found) {
  if (world().failing == "cublasLtMatmulAlgoGetHeuristic") return world().status;
  ++world().heuristics;
  const Record& wishes = record(preference);
  REQUIRE(wanted == 1);
  REQUIRE(wishes.get(kReductionSchemes, 7) == kReduceInComputeType);
  REQUIRE(wishes.get(kMaxWorkspace, 0) >= int64_t{kWorkspaceBytes});
  *choices = {.workspace_bytes = kWorkspaceBytes};
  for (int i = 0; i < 4; ++i) choices->algorithm[i] = static_cast<uint64_t>(wishes.get(kAlignmentA + i, 256));
  const int64_t bias = record(operation).get(kBiasPointer, 0) | 256;
  choices->algorithm[4] = static_cast<uint64_t>(bias & -bias);
  *found = 1;
  return 0;
}

// D = alpha * op(A) * B + beta * C + bias, where the bias has D's type and an element for each of its rows.
int multiply(void* /*handle*/, void* description, const void* alpha, const void* a_data, void* a_layout,
             const void* b_data, void* b_layout, const void* beta, const void* c_data, void* c_layout, void* d_data,
             void* d_layout, const void* algorithm, void* workspace, size_t workspace_bytes, void* stream) {
  if (world().failing == "cublasLtMatmul") return world().status;
  world().stream = stream;
  const Record& operation = record(description);
  const auto* alignments = static_cast<const int64_t*>(algorithm);
  Matrix a(a_data, a_layout, alignments[0]), b(b_data, b_layout, alignments[1]);
  const Matrix c(c_data, c_layout, alignments[2]), d(d_data, d_layout, alignments[3]);
  const bool transposed = operation.get(kTransposeA, 0) == kTransposed;
  const int64_t m = d.layout.rows, n = d.layout.columns, k = b.layout.rows;
  REQUIRE((a.layout.rows == (transposed ? k : m) && a.layout.columns == (transposed ? m : k) && b.layout.columns == n));
  REQUIRE((a.type == b.type && c.type == d.type && a.count == d.count && b.count == d.count));
  REQUIRE((workspace_bytes >= kWorkspaceBytes && is_aligned(workspace, 256)));
  std::memset(workspace, 0xff, kWorkspaceBytes);
  if (operation.type == kComputeTf32) {
    REQUIRE(a.type == DType::kFloat32);
    world().used_tensor_cores = true;
    for (Matrix* operand : {&a, &b}) operand->values = rounded(operand->values);
  }
  Tensor bias = Tensor::zeros(DType::kFloat32, {m});
  if (operation.get(kEpilogue, 1) == kAddBias) {
    const auto* pointer = reinterpret_cast<const void*>(operation.get(kBiasPointer, 0));
    REQUIRE((a.type == d.type && is_aligned(pointer, static_cast<uint64_t>(alignments[4]))));
    bias = read_floats(pointer, d.type, m);
  }
  const float scale = *static_cast<const float*>(alpha), keep = *static_cast<const float*>(beta);
  for (int64_t index = 0; index < d.count * m * n; ++index) {
    const int64_t i = index % m, j = index / m % n, matrix = index / m / n;
    float sum = 0;
    for (int64_t p = 0; p < k; ++p) sum += (transposed ? a.at(matrix, p, i) : a.at(matrix, i, p)) * b.at(matrix, p, j);
    d.at(matrix, i, j) = scale * sum + (keep == 0 ? 0 : keep * c.at(matrix, i, j)) + bias.data<float>()[i];
  }
  write_floats(d_data, d.type, d.values);
  return 0;
}

}  // namespace

Symbols cublaslt_symbols() {
  const std::map<std::string, void*> table = {
      {"cublasLtGetStatusString", address([](int) { return "a fake status"; })},
      {"cublasLtCreate",
       address([](void** object) { return world().failing == "cublasLtCreate" ? world().status : create(object); })},
      {"cublasLtMatmulPreferenceCreate", address([](void** object) { return create(object); })},
      {"cublasLtMatmulDescCreate", address([](void** object, int compute, int scale_type) {
         REQUIRE(((compute == kComputeFloat || compute == kComputeTf32) && scale_type == kFloat));
         return create(object, {compute});
       })},
      {"cublasLtMatrixLayoutCreate",
       address([](void** object, int type, uint64_t rows, uint64_t columns, int64_t stride) {
         return create(object, {type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), stride});
       })},
      {"cublasLtMatmulAlgoGetHeuristic", address(choose)},
      {"cublasLtMatmul", address(multiply)},
  };
  return [table](const std::string& name) {
    return name.ends_with("Destroy")        ? address(destroy)
           : name.ends_with("SetAttribute") ? address(set)
                                            : table.at(name);
  };
}

}  // namespace oarlock::cuda::fake
