#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "core/backends/cuda/module/card.h"
#include "core/backends/cuda/module/error.h"
#include "core/backends/cuda/steps.h"

namespace oarlock::cuda {

void check(cudaError_t status, const char* action);

// A function of the driver, which the runtime has opened already.
void* driver_function(const char* name);

// Describes the current device.
Card inspect_card();

struct Grid {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
  int cluster = 1;

  static Grid covering(int64_t items, int threads) { return {(items + threads - 1) / threads, threads}; }
};

// Sends kernels to a stream, or chains them in a graph. Graphs are built node by node, because a stream capture
// is spoilt when any other thread of the host program synchronises the device.
class Queue {
 public:
  Queue(const Card& card, cudaStream_t stream) : card_(card), stream_(stream) {}
  Queue(const Card& card, cudaGraph_t graph) : card_(card), graph_(graph) {}

  const Card& card() const { return card_; }
  void add(std::span<const Step> steps);

  // Whether the next kernel should go through its rows backwards, if it can. Then it starts with what the last one
  // wrote last, which is still in the cache.
  bool turn_round() { return backwards_ = !was_backwards_; }

  template <class Arguments>
  void launch(void (*kernel)(Arguments), const Grid& grid, const Arguments& arguments) {
    launch(reinterpret_cast<const void*>(kernel), grid, &arguments);
  }

 private:
  void add(const Step& step);
  void launch(const void* kernel, const Grid& grid, const void* arguments);
  void add_node(const void* kernel, const Grid& grid, void** arguments);

  const Card& card_;
  cudaStream_t stream_ = nullptr;
  cudaGraph_t graph_ = nullptr;
  cudaGraphNode_t last_node_ = nullptr;
  bool backwards_ = false, was_backwards_ = false;
  bool may_overlap_ = false;  // Whether the next kernel may start before the last one has ended.
};

// One for each kind of step, beside its kernel.
void enqueue(Queue& queue, const Pack& pack, void* const* data);
void enqueue(Queue& queue, const Gemm& gemm, void* const* data);
void enqueue(Queue& queue, const GemmPair& pair, void* const* data);
void enqueue(Queue& queue, const Stem& stem, void* const* data);
void enqueue(Queue& queue, const Depthwise& depthwise, void* const* data);
void enqueue(Queue& queue, const ExpandDepthwise& fused, void* const* data);
void enqueue(Queue& queue, const Overlap& overlap, void* const* data);
void enqueue(Queue& queue, const Pool& pool, void* const* data);
void enqueue(Queue& queue, const Attention& attention, void* const* data);
void enqueue(Queue& queue, const Rows& rows, void* const* data);
void enqueue(Queue& queue, const Map& map, void* const* data);
void enqueue(Queue& queue, const Gather& gather, void* const* data);
void enqueue(Queue& queue, const Resample& resample, void* const* data);
void enqueue(Queue& queue, const Recurrent& recurrent, void* const* data);

struct CellUpdate;
void enqueue(Queue& queue, const CellUpdate& update);

// The same with a given tiling, rather than the one that the rule picks.
struct WarpTiling;
struct WarpgroupTiling;
struct PatchTiling;
void enqueue(Queue& queue, const Gemm& gemm, const WarpTiling& tiling, void* const* data);
void enqueue(Queue& queue, const Gemm& gemm, const WarpgroupTiling& tiling, void* const* data,
             const Gemm* shortcut = nullptr);
void enqueue(Queue& queue, const ExpandDepthwise& fused, const PatchTiling& tiling, void* const* data);

}  // namespace oarlock::cuda
