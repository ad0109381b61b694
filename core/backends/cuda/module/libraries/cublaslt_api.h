// The part of cuBLASLt that is used, declared here so that building and testing need none of its files.
// tests/cuda/test_declarations.py holds each line to the name on it, in NVIDIA's header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backends/cuda/module/libraries/loader.h"

namespace oarlock::cuda::cublaslt {

constexpr int kAllocationFailed = 3;  // CUBLAS_STATUS_ALLOC_FAILED
constexpr int kNotSupported = 15;     // CUBLAS_STATUS_NOT_SUPPORTED

constexpr int kFloat = 0;                // CUDA_R_32F
constexpr int kHalf = 2;                 // CUDA_R_16F
constexpr int kComputeFloat = 68;        // CUBLAS_COMPUTE_32F
constexpr int kComputeTf32 = 77;         // CUBLAS_COMPUTE_32F_FAST_TF32
constexpr int kTransposed = 1;           // CUBLAS_OP_T
constexpr int kAddBias = 4;              // CUBLASLT_EPILOGUE_BIAS
constexpr int kReduceInComputeType = 2;  // CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE

// Attributes of an operation, a layout and a preference.
constexpr int kTransposeA = 3;        // CUBLASLT_MATMUL_DESC_TRANSA
constexpr int kEpilogue = 7;          // CUBLASLT_MATMUL_DESC_EPILOGUE
constexpr int kBiasPointer = 8;       // CUBLASLT_MATMUL_DESC_BIAS_POINTER
constexpr int kBatchCount = 5;        // CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT
constexpr int kBatchStride = 6;       // CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET
constexpr int kMaxWorkspace = 1;      // CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
constexpr int kReductionSchemes = 3;  // CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK
constexpr int kAlignmentA = 5;        // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES
constexpr int kAlignmentB = 6;        // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES
constexpr int kAlignmentC = 7;        // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES
constexpr int kAlignmentD = 8;        // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES

struct Choice {
  uint64_t algorithm[8];
  size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

struct Api {
  using Destroy = Function<int(void*)>;
  using Set = Function<int(void*, int attribute, const void* value, size_t bytes)>;

  Symbols symbols;
  Function<const char*(int)> describe{symbols, "cublasLtGetStatusString"};
  Function<int(void**)> create{symbols, "cublasLtCreate"};
  Destroy destroy{symbols, "cublasLtDestroy"};
  Function<int(void**, int compute, int scale_type)> create_operation{symbols, "cublasLtMatmulDescCreate"};
  Set set_operation{symbols, "cublasLtMatmulDescSetAttribute"};
  Destroy destroy_operation{symbols, "cublasLtMatmulDescDestroy"};
  Function<int(void**, int type, uint64_t rows, uint64_t columns, int64_t stride)> create_layout{
      symbols, "cublasLtMatrixLayoutCreate"};
  Set set_layout{symbols, "cublasLtMatrixLayoutSetAttribute"};
  Destroy destroy_layout{symbols, "cublasLtMatrixLayoutDestroy"};
  Function<int(void**)> create_preference{symbols, "cublasLtMatmulPreferenceCreate"};
  Set set_preference{symbols, "cublasLtMatmulPreferenceSetAttribute"};
  Destroy destroy_preference{symbols, "cublasLtMatmulPreferenceDestroy"};
  Function<int(void* handle, void* operation, void* a, void* b, void* c, void* d, void* preference, int wanted,
               Choice* choices, int* found)>
      choose{symbols, "cublasLtMatmulAlgoGetHeuristic"};
  Function<int(void* handle, void* operation, const void* alpha, const void* a, void* a_layout, const void* b,
               void* b_layout, const void* beta, const void* c, void* c_layout, void* d, void* d_layout,
               const void* algorithm, void* workspace, size_t workspace_bytes, void* stream)>
      multiply{symbols, "cublasLtMatmul"};
};

}  // namespace oarlock::cuda::cublaslt
