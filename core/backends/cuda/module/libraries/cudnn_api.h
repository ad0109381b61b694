// The part of cuDNN's graph interface that is used, declared here so that building and testing need none of its files.
// tests/cuda/test_declarations.py holds each line to the name on it, in NVIDIA's header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backends/cuda/module/libraries/loader.h"

namespace oarlock::cuda::cudnn {

// Statuses come in categories of a thousand.
constexpr int kNotSupported = 3000;            // CUDNN_STATUS_NOT_SUPPORTED
constexpr int kHostAllocationFailed = 4003;    // CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED
constexpr int kDeviceAllocationFailed = 4004;  // CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED

// Kinds of descriptor.
constexpr int kConvolution = 1;    // CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR
constexpr int kEngine = 2;         // CUDNN_BACKEND_ENGINE_DESCRIPTOR
constexpr int kConfiguration = 3;  // CUDNN_BACKEND_ENGINECFG_DESCRIPTOR
constexpr int kHeuristic = 4;      // CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR
constexpr int kPlan = 5;           // CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR
constexpr int kForward = 10;       // CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR
constexpr int kBackward = 12;      // CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR
constexpr int kGraph = 15;         // CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR
constexpr int kAddresses = 16;     // CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR
constexpr int kTensor = 17;        // CUDNN_BACKEND_TENSOR_DESCRIPTOR

// Their attributes.
constexpr int kComputeType = 100;          // CUDNN_ATTR_CONVOLUTION_COMP_TYPE
constexpr int kMode = 101;                 // CUDNN_ATTR_CONVOLUTION_CONV_MODE
constexpr int kDilations = 102;            // CUDNN_ATTR_CONVOLUTION_DILATIONS
constexpr int kWindowStrides = 103;        // CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES
constexpr int kPadsEnd = 104;              // CUDNN_ATTR_CONVOLUTION_POST_PADDINGS
constexpr int kPadsBegin = 105;            // CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS
constexpr int kSpatialRank = 106;          // CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS
constexpr int kHeuristicMode = 200;        // CUDNN_ATTR_ENGINEHEUR_MODE
constexpr int kHeuristicGraph = 201;       // CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH
constexpr int kHeuristicResults = 202;     // CUDNN_ATTR_ENGINEHEUR_RESULTS
constexpr int kConfiguredEngine = 300;     // CUDNN_ATTR_ENGINECFG_ENGINE
constexpr int kPlanHandle = 400;           // CUDNN_ATTR_EXECUTION_PLAN_HANDLE
constexpr int kPlanConfiguration = 401;    // CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG
constexpr int kPlanWorkspace = 402;        // CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE
constexpr int kForwardAlpha = 700;         // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA
constexpr int kForwardBeta = 701;          // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA
constexpr int kForwardWindow = 702;        // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC
constexpr int kForwardW = 703;             // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W
constexpr int kForwardX = 704;             // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X
constexpr int kForwardY = 705;             // CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y
constexpr int kBackwardAlpha = 706;        // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA
constexpr int kBackwardBeta = 707;         // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA
constexpr int kBackwardWindow = 708;       // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC
constexpr int kBackwardW = 709;            // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W
constexpr int kBackwardX = 710;            // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX
constexpr int kBackwardY = 711;            // CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY
constexpr int kGraphHandle = 800;          // CUDNN_ATTR_OPERATIONGRAPH_HANDLE
constexpr int kGraphOperations = 801;      // CUDNN_ATTR_OPERATIONGRAPH_OPS
constexpr int kTensorAlignment = 900;      // CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT
constexpr int kTensorType = 901;           // CUDNN_ATTR_TENSOR_DATA_TYPE
constexpr int kTensorSizes = 902;          // CUDNN_ATTR_TENSOR_DIMENSIONS
constexpr int kTensorStrides = 903;        // CUDNN_ATTR_TENSOR_STRIDES
constexpr int kTensorId = 906;             // CUDNN_ATTR_TENSOR_UNIQUE_ID
constexpr int kAddressIds = 1000;          // CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS
constexpr int kAddressPointers = 1001;     // CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS
constexpr int kAddressOfWorkspace = 1003;  // CUDNN_ATTR_VARIANT_PACK_WORKSPACE
constexpr int kNumericalNotes = 1303;      // CUDNN_ATTR_ENGINE_NUMERICAL_NOTE
constexpr int kBehaviorNotes = 1305;       // CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE

// The types of attributes.
constexpr int kAsHandle = 0;          // CUDNN_TYPE_HANDLE
constexpr int kAsDataType = 1;        // CUDNN_TYPE_DATA_TYPE
constexpr int kAsInt64 = 3;           // CUDNN_TYPE_INT64
constexpr int kAsFloat = 4;           // CUDNN_TYPE_FLOAT
constexpr int kAsPointer = 6;         // CUDNN_TYPE_VOID_PTR
constexpr int kAsMode = 7;            // CUDNN_TYPE_CONVOLUTION_MODE
constexpr int kAsHeuristicMode = 8;   // CUDNN_TYPE_HEUR_MODE
constexpr int kAsNumericalNote = 11;  // CUDNN_TYPE_NUMERICAL_NOTE
constexpr int kAsDescriptor = 15;     // CUDNN_TYPE_BACKEND_DESCRIPTOR
constexpr int kAsBehaviorNote = 19;   // CUDNN_TYPE_BEHAVIOR_NOTE

// Their values.
constexpr int kFloat = 0;             // CUDNN_DATA_FLOAT
constexpr int kHalf = 2;              // CUDNN_DATA_HALF
constexpr int kCrossCorrelation = 1;  // CUDNN_CROSS_CORRELATION
constexpr int kFallbackEngines = 2;   // CUDNN_HEUR_MODE_FALLBACK
constexpr int kFastEngines = 3;       // CUDNN_HEUR_MODE_A
constexpr int kTensorCores = 0;       // CUDNN_NUMERICAL_NOTE_TENSOR_CORE
constexpr int kNarrowsInputs = 1;     // CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS
constexpr int kNarrowsSums = 2;       // CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION
constexpr int kFourier = 3;           // CUDNN_NUMERICAL_NOTE_FFT
constexpr int kNondeterministic = 4;  // CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC
constexpr int kWinograd = 5;          // CUDNN_NUMERICAL_NOTE_WINOGRAD
constexpr int kCompiles = 0;          // CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION

struct Api {
  Symbols symbols;
  Function<size_t()> runtime_version{symbols, "cudnnGetCudartVersion"};
  Function<const char*(int)> describe{symbols, "cudnnGetErrorString"};
  Function<void(char* text, size_t bytes)> explain{symbols, "cudnnGetLastErrorString"};
  Function<int(void**)> create{symbols, "cudnnCreate"};
  Function<int(void*)> destroy{symbols, "cudnnDestroy"};
  Function<int(void* handle, void* stream)> set_stream{symbols, "cudnnSetStream"};
  Function<int(int kind, void**)> create_descriptor{symbols, "cudnnBackendCreateDescriptor"};
  Function<int(void*)> destroy_descriptor{symbols, "cudnnBackendDestroyDescriptor"};
  Function<int(void*, int attribute, int type, int64_t count, const void* values)> set{symbols,
                                                                                       "cudnnBackendSetAttribute"};
  Function<int(void*, int attribute, int type, int64_t room, int64_t* count, void* values)> get{
      symbols, "cudnnBackendGetAttribute"};
  Function<int(void*)> finalize{symbols, "cudnnBackendFinalize"};
  Function<int(void* handle, void* plan, void* addresses)> execute{symbols, "cudnnBackendExecute"};
};

}  // namespace oarlock::cuda::cudnn
