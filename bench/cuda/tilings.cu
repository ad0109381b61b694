// Checks and times every tiling of the layers on standard input, one a line:
//
//   gemm|fused  fp16|tf32|fp32  images height width channels outputs kernel stride residual
//
// It prints one line for each tiling: the layer, the tiling, whether the rule picks it, microseconds in a chain of
// launches, the error against plain loops (in float64 for fp32), and the terms of its cost. `--check` leaves out the
// timing. The exit status tells whether every error was within the precision's bound.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <iostream>
#include <sstream>

#include "core/backends/cuda/module/cost.h"
#include "core/backends/cuda/module/kernels/common.cuh"

namespace oarlock::cuda {
namespace {

__global__ void fill_randomly(FloatArray array, int count, float scale, unsigned seed) {
  uint64_t z = (thread_index() + (uint64_t{seed} << 32)) * 0x9e3779b97f4a7c15U;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
  z = (z ^ z >> 27) * 0x94d049bb133111ebU;
  if (thread_index() < count) array.set(thread_index(), Floats<1>{scale * ((z >> 40) / 8388608.F - 1)});
}

// Ends with a ReLU. Weights are [output][tap][channel], or [tap][channel] if `channels` is 0.
template <class Sum>
__global__ void convolve_plainly(Window w, int channels, int outputs, FloatArray input, FloatArray weights,
                                 FloatArray bias, FloatArray residual, FloatArray output) {
  const int index = thread_index(), n = index % outputs, pixel = index / outputs;
  if (pixel >= w.pixels()) return;
  Sum sum = bias.get<1>(n)[0] + Sum(residual.get<1>(index, residual.data != nullptr)[0]);
  for (int tap = 0; tap < w.taps(); ++tap) {
    const int y = pixel / w.x.output % w.y.output * w.y.stride - w.y.pad + tap / w.x.kernel;
    const int x = pixel % w.x.output * w.x.stride - w.x.pad + tap % w.x.kernel;
    if (!is_inside(y, w.y.input) || !is_inside(x, w.x.input)) continue;
    const int from = (pixel / w.x.output / w.y.output * w.y.input + y) * w.x.input + x;
    if (channels == 0) sum += Sum(input.get<1>(from * outputs + n)[0]) * weights.get<1>(tap * outputs + n)[0];
    for (int c = 0; c < channels; ++c) {
      sum += Sum(input.get<1>(from * channels + c)[0]) * weights.get<1>((n * w.taps() + tap) * channels + c)[0];
    }
  }
  output.set(index, Floats<1>{fmaxf(sum, 0)});
}

// Finds the largest difference and the largest expected value.
__global__ void compare(FloatArray actual, FloatArray expected, int count, unsigned* largest) {
  float difference = 0, value = 0;
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    difference = larger(difference, fabsf(actual.get<1>(i)[0] - expected.get<1>(i)[0]));
    value = larger(value, expected.get<1>(i)[0]);
  }
  atomicMax(largest, __float_as_uint(difference));
  atomicMax(largest + 1, __float_as_uint(value));
}

constexpr Activation kRelu = {op::UnaryKind::kClip, 0, INFINITY};

Window square_window(int images, int height, int width, int kernel, int stride) {
  const auto axis = [&](int size) {
    return WindowAxis{size, (size - 1) / stride + 1, kernel, stride, 1, kernel / 2, kernel / 2};
  };
  return {images, axis(height), axis(width)};
}

std::string describe(const WarpTiling& t) {
  std::ostringstream text;
  text << "warp " << t.tile.row_tiles << ' ' << t.tile.column_tiles << ' ' << t.row_warps << ' ' << t.depth_warps << ' '
       << t.splits << ' ' << t.slab;
  return text.str();
}

std::string describe(const WarpgroupTiling& t) {
  std::ostringstream text;
  text << "warpgroup " << t.tile.row_tiles << ' ' << t.tile.columns << ' ' << t.tile.shared << ' ' << t.stages << ' '
       << t.splits;
  return text.str();
}

std::string describe(const PatchTiling& t) {
  std::ostringstream text;
  text << "patch " << t.height << ' ' << t.width << ' ' << t.channels << ' ' << t.strip;
  return text.str();
}

class Layer {
 public:
  Layer(const Card& card, const std::string& line, bool timed) : card_(card), line_(line), timed_(timed) {
    std::string kind, precision;
    int images, height, width, kernel, stride, has_residual;
    std::istringstream(line) >> kind >> precision >> images >> height >> width >> channels_ >> outputs_ >> kernel >>
        stride >> has_residual;
    fused_ = kind == "fused";
    math_ = precision == "fp16" ? Math::kHalf : precision == "tf32" ? Math::kTf32 : Math::kExact;
    window_ = square_window(images, height, width, kernel, stride);
    dense_ = fused_ ? square_window(images, height, width, 1, 1) : window_;
    count_ = window_.pixels() * outputs_;
    prepare(has_residual != 0);
  }
  Layer(const Layer&) = delete;
  ~Layer() {
    for (void* memory : allocations_) cudaFree(memory);
  }

  bool try_tilings() {
    const DType type = operand_type(math_);
    if (fused_) {
      const ExpandDepthwise step = {math_, channels_, channels_, kRelu, {type, window_, outputs_, kRelu}};
      const std::string chosen = describe(choose_tiling(card_, step));
      for (const PatchTiling& tiling : candidate_tilings(card_, step)) {
        attempt(describe(tiling), chosen, cost_terms(card_, step, tiling),
                [&](Queue& queue) { enqueue(queue, step, tiling, data_); });
      }
    } else {
      const Gemm step = {math_, type, window_, 1, channels_, outputs_, channels_, outputs_, 0, 0, 0, 0, kRelu};
      const auto name = [](const auto& tiling) { return describe(tiling); };
      const std::string chosen = std::visit(name, choose_tiling(card_, step));
      for (const GemmTiling& candidate : candidate_tilings(card_, step)) {
        const auto try_one = [&](const auto& tiling) {
          attempt(describe(tiling), chosen, cost_terms(card_, step, tiling),
                  [&](Queue& queue) { enqueue(queue, step, tiling, data_); });
        };
        std::visit(try_one, candidate);
      }
    }
    return passed_;
  }

 private:
  // In a real model, weights are seldom in the cache. So each launch of a chain takes another copy of them.
  static constexpr size_t kWeightPoolBytes = 128 << 20;

  void* allocate(size_t bytes) {
    check(cudaMalloc(&allocations_.emplace_back(), bytes), "allocate");
    return allocations_.back();
  }

  FloatArray random(DType type, int count, float scale) {
    const FloatArray array(allocate(count * size_t{4}), type);
    fill_randomly<<<ceil_div(count, 256), 256>>>(array, count, scale, allocations_.size());
    return array;
  }

  void prepare(bool has_residual) {
    const DType type = operand_type(math_);
    const int depth = dense_.taps() * channels_, dense_count = dense_.pixels() * outputs_;
    const FloatArray none(nullptr, type);
    const FloatArray input = random(type, dense_.images * dense_.y.input * dense_.x.input * channels_, 1);
    const FloatArray weights = random(type, outputs_ * depth, 3 / std::sqrt(depth));
    const FloatArray bias = random(DType::kFloat32, outputs_, 1);
    const FloatArray residual = has_residual ? random(type, count_, 1) : none;
    const FloatArray taps = random(DType::kFloat32, window_.taps() * outputs_, 0.5F);
    output_ = random(type, count_, 1);
    expected_ = random(DType::kFloat32, dense_count, 1);
    largest_ = static_cast<unsigned*>(allocate(8));
    const int blocks = ceil_div(dense_count, 128);
    (math_ == Math::kExact ? convolve_plainly<double> : convolve_plainly<float>)<<<blocks, 128>>>(
        dense_, channels_, outputs_, input, weights, bias, residual, expected_);
    if (fused_) {
      const FloatArray expanded = std::exchange(expected_, random(DType::kFloat32, count_, 1));
      convolve_plainly<double><<<blocks, 128>>>(window_, 0, outputs_, expanded, taps, bias, none, expected_);
    } else if (math_ == Math::kExact) {
      convolve_plainly<float><<<blocks, 128>>>(dense_, channels_, outputs_, input, weights, bias, residual, output_);
      std::printf("%s,float32 loops,0,0,%.2g\n", line_.c_str(), error());
    }

    const Pack pack = {math_, type,      1, outputs_, dense_.taps(), channels_, channels_,
                       0,     channels_, 1, outputs_, depth,         0};
    weight_bytes_ = size_t{4} * pack.rows() * pack.row_length() / (math_ == Math::kHalf ? 2 : 1);
    copies_ = timed_ ? std::clamp<size_t>(kWeightPoolBytes / weight_bytes_, 1, 24) : 1;
    weights_ = static_cast<char*>(allocate(copies_ * weight_bytes_));
    for (size_t i = 0; i < copies_; ++i) {
      void* const data[] = {weights_ + i * weight_bytes_, weights.data};
      Queue queue(card_, cudaStream_t{});
      enqueue(queue, pack, data);
    }
    void* const data[] = {output_.data, input.data, weights_, bias.data, residual.data, taps.data, bias.data};
    std::copy(std::begin(data), std::end(data), data_);
  }

  float error() const {
    float largest[2];
    cudaMemsetAsync(largest_, 0, sizeof largest);
    compare<<<std::min(ceil_div(count_, 2048), 1024), 256>>>(output_, expected_, count_, largest_);
    check(cudaMemcpy(largest, largest_, sizeof largest, cudaMemcpyDeviceToHost), line_.c_str());
    return largest[0] / largest[1];
  }

  float time_chain(const std::function<void(Queue&)>& launch, int length) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaEvent_t events[2];
    check(cudaGraphCreate(&graph, 0), "create a graph");
    Queue queue(card_, graph);
    for (int i = 0; i < length; ++i) {
      data_[kWeights] = weights_ + i % copies_ * weight_bytes_;
      launch(queue);
    }
    check(cudaGraphInstantiate(&executable, graph, 0), "instantiate a graph");
    for (cudaEvent_t& event : events) {
      cudaEventCreate(&event);
      cudaGraphLaunch(executable, nullptr);
      cudaEventRecord(event);
    }
    check(cudaEventSynchronize(events[1]), line_.c_str());
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, events[0], events[1]);
    for (cudaEvent_t event : events) cudaEventDestroy(event);
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
    return milliseconds * 1000 / length;
  }

  void attempt(const std::string& name, const std::string& chosen, const CostTerms& terms,
               const std::function<void(Queue&)>& launch) {
    cudaMemsetAsync(output_.data, 0xff, count_ * size_t{math_ == Math::kHalf ? 2U : 4U});
    Queue queue(card_, cudaStream_t{});
    launch(queue);
    const float found = error();
    passed_ &= found < (math_ == Math::kExact ? 3e-6F : 2e-3F);
    const bool large = int64_t{count_} * dense_.taps() * channels_ > 500'000'000 || count_ > 2'000'000;
    const float time = timed_ ? time_chain(launch, large ? 4 : 24) : 0;
    std::printf("%s,%s,%d,%.2f,%.2g", line_.c_str(), name.c_str(), name == chosen, time, found);
    for (const float term : terms) std::printf(",%g", term);
    std::puts("");
  }

  const Card& card_;
  std::string line_;
  bool timed_, fused_, passed_ = true;
  Math math_;
  Window window_, dense_;
  int channels_, outputs_, count_;
  std::vector<void*> allocations_;
  FloatArray output_, expected_;
  unsigned* largest_;
  char* weights_;
  size_t weight_bytes_, copies_;
  void* data_[kSlots] = {};
};

}  // namespace
}  // namespace oarlock::cuda

int main(int argc, char** argv) try {
  const bool timed = argc < 2 || std::string(argv[1]) != "--check";
  const oarlock::cuda::Card card = oarlock::cuda::inspect_card();
  bool passed = true;
  for (std::string line; std::getline(std::cin, line); std::fflush(stdout)) {
    passed &= oarlock::cuda::Layer(card, line, timed).try_tilings();
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
