#include "core/backends/cuda/module/queue.h"

#include <utility>
#include <variant>

#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw ModuleError(std::string("CUDA could not ") + action + ": " + cudaGetErrorString(status),
                    status == cudaErrorMemoryAllocation);
}

void* driver_function(const char* name) {
  constexpr unsigned kInterfaceVersion = 12000;
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, kInterfaceVersion, cudaEnableDefault), "reach the driver");
  if (function == nullptr) throw ModuleError(std::string("the NVIDIA driver lacks ") + name);
  return function;
}

void Queue::add(std::span<const Step> steps) {
  for (const Step& step : steps) {
    if (step.fresh_weights) may_overlap_ = false;
    add(step);
  }
}

void Queue::add(const Step& step) {
  switch (step.kind) {
    case Step::kPack:
      return enqueue(*this, step.pack, step.data);
    case Step::kGemm:
      return enqueue(*this, step.gemm, step.data);
    case Step::kGemmPair:
      return enqueue(*this, step.gemm_pair, step.data);
    case Step::kStem:
      return enqueue(*this, step.stem, step.data);
    case Step::kDepthwise:
      return enqueue(*this, step.depthwise, step.data);
    case Step::kExpandDepthwise:
      return enqueue(*this, step.expand_depthwise, step.data);
    case Step::kOverlap:
      return enqueue(*this, step.overlap, step.data);
    case Step::kPool:
      return enqueue(*this, step.pool, step.data);
    case Step::kAttention:
      return enqueue(*this, step.attention, step.data);
    case Step::kRows:
      return enqueue(*this, step.rows, step.data);
    case Step::kMap:
      return enqueue(*this, step.map, step.data);
    case Step::kGather:
      return enqueue(*this, step.gather, step.data);
    case Step::kResample:
      return enqueue(*this, step.resample, step.data);
    case Step::kRecurrent:
      return enqueue(*this, step.recurrent, step.data);
    case Step::kProduct:
    case Step::kConvolution:
      throw ModuleError("a library's step has no kernel");
  }
}

void Queue::launch(const void* kernel, const Grid& grid, const void* arguments) {
  constexpr int kSharedBytesWithoutAsking = 48 << 10;
  if (grid.shared_bytes > kSharedBytesWithoutAsking) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, card_.shared_bytes),
          "reserve shared memory");
  }
  void* list[] = {const_cast<void*>(arguments)};
  if (graph_ != nullptr) {
    add_node(kernel, grid, list);
  } else {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {dim3(static_cast<unsigned>(grid.blocks)),
                                 dim3(grid.threads),
                                 static_cast<size_t>(grid.shared_bytes),
                                 stream_,
                                 attributes,
                                 0};
    if (may_overlap_) {
      attributes[config.numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      attributes[config.numAttrs++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster > 1) {
      attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
      attributes[config.numAttrs++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
    }
    check(cudaLaunchKernelExC(&config, kernel, list), "launch a kernel");
  }
  may_overlap_ = card_.overlaps;
  was_backwards_ = std::exchange(backwards_, false);
}

void Queue::add_node(const void* kernel, const Grid& grid, void** arguments) {
  const cudaKernelNodeParams parameters = {const_cast<void*>(kernel), dim3(static_cast<unsigned>(grid.blocks)),
                                           dim3(grid.threads), static_cast<unsigned>(grid.shared_bytes), arguments};
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddKernelNode(&node, graph_, nullptr, 0, &parameters), "add a kernel to a graph");
  if (grid.cluster > 1) {
    cudaLaunchAttributeValue value = {};
    value.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
    check(cudaGraphKernelNodeSetAttribute(node, cudaLaunchAttributeClusterDimension, &value), "form a cluster");
  }
  if (last_node_ != nullptr) {
    cudaGraphEdgeData edge = {};
    if (may_overlap_) {
      edge.from_port = cudaGraphKernelNodePortProgrammatic;
      edge.type = cudaGraphDependencyTypeProgrammatic;
    }
    check(cudaGraphAddDependencies(graph_, &last_node_, &node, &edge, 1), "chain the kernels of a graph");
  }
  last_node_ = node;
}

void enqueue(Queue& queue, const Gemm& gemm, void* const* data) {
  std::visit([&](const auto& tiling) { enqueue(queue, gemm, tiling, data); }, choose_tiling(queue.card(), gemm));
}

void enqueue(Queue& queue, const GemmPair& pair, void* const* data) {
  if (const auto tiling = choose_tiling(queue.card(), pair))
    return enqueue(queue, pair.gemm, *tiling, data, &pair.shortcut);
  void* const shortcut[kSlots] = {data[kResidual], data[kSecondInput], data[kSecondWeights], data[kSecondBias]};
  enqueue(queue, pair.shortcut, shortcut);
  enqueue(queue, pair.gemm, data);
}

void enqueue(Queue& queue, const ExpandDepthwise& fused, void* const* data) {
  enqueue(queue, fused, choose_tiling(queue.card(), fused), data);
}

}  // namespace oarlock::cuda
