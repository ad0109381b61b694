// Kernels that slide a window over each channel by itself: depthwise convolution, pooling, and the last stage of a
// transposed convolution.
#include "core/backends/cuda/module/kernels/activation.cuh"
#include "core/backends/cuda/module/kernels/depthwise.cuh"
#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {
namespace {

constexpr int kThreads = 128;

// Gives each thread a run of channels of a strip of outputs.
struct Sweep {
  struct Place {
    int image, y, x, channel;
  };

  Sweep(const Window& swept, int channel_count, int run_length, int strip_length = 1)
      : window(swept),
        channels(channel_count),
        run(run_length),
        strip(strip_length),
        runs(channels / run),
        strips(ceil_div(window.x.output, strip)),
        rows(window.y.output),
        count(window.images * rows.value * strips.value * runs.value) {}

  // Threads past the end repeat the last one's work, which keeps kernels free of early exits.
  OARLOCK_DEVICE Place place() const {
    Place place;
    place.image = min(thread_index(), count - 1);
    place.channel = runs.peel(place.image) * run;
    place.x = strips.peel(place.image) * strip;
    place.y = rows.peel(place.image);
    return place;
  }
  OARLOCK_DEVICE bool has_input(int y, int x) const {
    return is_inside(y, window.y.input) & is_inside(x, window.x.input);
  }
  OARLOCK_DEVICE int input_offset(const Place& at, int y, int x) const {
    return ((at.image * window.y.input + y) * window.x.input + x) * channels + at.channel;
  }
  OARLOCK_DEVICE int output_offset(const Place& at) const {
    return ((at.image * window.y.output + at.y) * window.x.output + at.x) * channels + at.channel;
  }
  Grid grid() const { return Grid::covering(count, kThreads); }

  Window window;
  int channels, run, strip;
  Divisor runs, strips, rows;
  int count;
};

struct ConvolutionArguments {
  Sweep sweep;
  FloatArray output, input;
  const float *weights, *bias;
  Activator activator;
};

template <class T, class Shape>
__global__ void __launch_bounds__(kThreads) common_depthwise(const __grid_constant__ ConvolutionArguments a) {
  const Sweep& sweep = a.sweep;
  const Window& window = sweep.window;
  const Sweep::Place at = sweep.place();
  const TapWeights<Shape::kernel> weights(a.weights + at.channel, sweep.channels);
  Floats<4> sums[Shape::strip];
#pragma unroll
  for (Floats<4>& sum : sums) sum = load<4>(a.bias + at.channel, a.bias != nullptr);
  const int top = at.y * window.y.stride - window.y.pad, left = at.x * window.x.stride - window.x.pad;
  const T* corner = static_cast<const T*>(a.input.data) + sweep.input_offset(at, top, left);
  wait_for_inputs();
  Stored<T, 4> inputs[Shape::kernel][Shape::kColumns];
#pragma unroll
  for (int i = 0; i < Shape::kernel * Shape::kColumns; ++i) {
    const int row = i / Shape::kColumns, column = i % Shape::kColumns;
    inputs[row][column] =
        fetch<4>(corner + (row * window.x.input + column) * sweep.channels, sweep.has_input(top + row, left + column));
  }
  Shape::accumulate(sums, [&](int row, int column) { return widen<T, 4>(inputs[row][column]); }, weights);
  a.activator.apply<T>(reinterpret_cast<Floats<Shape::strip * 4>&>(sums));
  T* output = static_cast<T*>(a.output.data) + sweep.output_offset(at);
#pragma unroll
  for (int i = 0; i < Shape::strip; ++i) {
    if (at.x + i < window.x.output) store(output + i * sweep.channels, sums[i]);
  }
}

template <int kRun>
__global__ void any_depthwise(const __grid_constant__ ConvolutionArguments a) {
  const Sweep& sweep = a.sweep;
  const Window& window = sweep.window;
  const Sweep::Place at = sweep.place();
  Floats<kRun> sum = load<kRun>(a.bias + at.channel, a.bias != nullptr);
  wait_for_inputs();
  for (int row = 0; row < window.y.kernel; ++row) {
    const int y = at.y * window.y.stride - window.y.pad + row * window.y.dilation;
#pragma unroll 4
    for (int column = 0; column < window.x.kernel; ++column) {
      const int x = at.x * window.x.stride - window.x.pad + column * window.x.dilation;
      const Floats<kRun> input = a.input.get<kRun>(sweep.input_offset(at, y, x), sweep.has_input(y, x));
      const Floats<kRun> weight =
          load<kRun>(a.weights + (row * window.x.kernel + column) * sweep.channels + at.channel);
#pragma unroll
      for (int i = 0; i < kRun; ++i) sum[i] += input[i] * weight[i];
    }
  }
  a.activator.apply<float>(sum);
  a.output.set(sweep.output_offset(at), sum);
}

struct OverlapArguments {
  ConvolutionArguments convolution;
  Divisor outputs, stride_y, stride_x;
};

template <int kRun>
__global__ void overlap_products(const __grid_constant__ OverlapArguments arguments) {
  const ConvolutionArguments& a = arguments.convolution;
  const Window& window = a.sweep.window;
  const Sweep::Place at = a.sweep.place();
  int group = at.channel;
  const int channel = arguments.outputs.peel(group);
  Floats<kRun> sum = load<kRun>(a.bias + at.channel, a.bias != nullptr);
  wait_for_inputs();
  for (int row = 0; row < window.y.kernel; ++row) {
    int y = at.y + window.y.pad - row * window.y.dilation;
    if (y < 0 || arguments.stride_y.peel(y) != 0) continue;
    for (int column = 0; column < window.x.kernel; ++column) {
      int x = at.x + window.x.pad - column * window.x.dilation;
      if (x < 0 || arguments.stride_x.peel(x) != 0 || !a.sweep.has_input(y, x)) continue;
      const int pixel = (at.image * window.y.input + y) * window.x.input + x;
      const int tap = group * window.taps() + row * window.x.kernel + column;
      add_to(sum,
             a.input.get<kRun>(pixel * window.taps() * a.sweep.channels + tap * arguments.outputs.value + channel));
    }
  }
  a.activator.apply<float>(sum);
  a.output.set(a.sweep.output_offset(at), sum);
}

struct PoolArguments {
  Sweep sweep;
  void* output;
  const void* input;
  Pool::Kind kind;
  bool adaptive;
};

// A window along one axis.
struct Span {
  int first, taps, step;

  OARLOCK_DEVICE Span(const WindowAxis& axis, int index, bool adaptive)
      : first(index * axis.stride - axis.pad), taps(axis.kernel), step(axis.dilation) {
    if (!adaptive) return;
    first = int64_t{index} * axis.input / axis.output;
    taps = ceil_div<int64_t>(int64_t{index + 1} * axis.input, axis.output) - first;
  }
  OARLOCK_DEVICE int count_within(int begin, int end) const {
    int count = 0;
    for (int i = 0; i < taps; ++i) count += first + i * step >= begin && first + i * step < end;
    return count;
  }
};

// Goes through the window in squares of 3 x 3, whose loads are all in flight together.
template <class T, int kRun>
__global__ void __launch_bounds__(kThreads) pool_windows(const __grid_constant__ PoolArguments a) {
  const Window& window = a.sweep.window;
  const Sweep::Place at = a.sweep.place();
  const Span down(window.y, at.y, a.adaptive), across(window.x, at.x, a.adaptive);
  Floats<kRun> result;
#pragma unroll
  for (int e = 0; e < kRun; ++e) result[e] = a.kind == Pool::kMax ? -INFINITY : 0;
  wait_for_inputs();
  for (int row = 0; row < down.taps; row += 3) {
    for (int column = 0; column < across.taps; column += 3) {
      Stored<T, kRun> inputs[9];
      bool valid[9];
#pragma unroll
      for (int i = 0; i < 9; ++i) {
        const int y = down.first + (row + i / 3) * down.step, x = across.first + (column + i % 3) * across.step;
        valid[i] = (row + i / 3 < down.taps) & (column + i % 3 < across.taps) & a.sweep.has_input(y, x);
        inputs[i] = fetch<kRun>(static_cast<const T*>(a.input) + a.sweep.input_offset(at, y, x), valid[i]);
      }
#pragma unroll
      for (int i = 0; i < 9; ++i) {
        const Floats<kRun> input = widen<T, kRun>(inputs[i]);
        if (a.kind != Pool::kMax) {
          add_to(result, input);
        } else if (valid[i]) {
#pragma unroll
          for (int e = 0; e < kRun; ++e) result[e] = larger(result[e], input[e]);
        }
      }
    }
  }
  if (a.kind != Pool::kMax) {
    const auto count = [&](const Span& span, const WindowAxis& axis) {
      return a.kind == Pool::kAverage ? span.count_within(0, axis.input)
                                      : span.count_within(-axis.pad, axis.input + axis.pad_end);
    };
    const float divisor = max(count(down, window.y) * count(across, window.x), 1);
#pragma unroll
    for (int e = 0; e < kRun; ++e) result[e] /= divisor;
  }
  store(static_cast<T*>(a.output) + a.sweep.output_offset(at), result);
}

template <class T, int kKernel>
auto find_common_depthwise(int strip, int stride) {
  constexpr int kLong = PatchTiling::kLongStrip;
  if (strip == 1) return common_depthwise<T, DepthwiseShape<kKernel, 1, 1>>;
  if constexpr (kKernel == 3) {
    if (stride == 2) return common_depthwise<T, DepthwiseShape<kKernel, kLong, 2>>;
  }
  return common_depthwise<T, DepthwiseShape<kKernel, kLong, 1>>;
}

ConvolutionArguments arguments_for(const Sweep& sweep, DType source, DType result, const Activation& activation,
                                   void* const* data) {
  return {sweep,
          {data[kOutput], result},
          {data[kInput], source},
          static_cast<const float*>(data[kWeights]),
          static_cast<const float*>(data[kBias]),
          activation};
}

}  // namespace

void enqueue(Queue& queue, const Depthwise& depthwise, void* const* data) {
  const Window& window = depthwise.window;
  const int run = depthwise.channels % 4 == 0 ? 4 : 1;
  auto* kernel = run == 4 ? any_depthwise<4> : any_depthwise<1>;
  int strip = 1;
  if (depthwise.is_common()) {
    const bool fills_card = window.pixels() * (depthwise.channels / 4) >= 1024 * queue.card().multiprocessors;
    if (fills_card && (window.x.kernel == 3 || window.x.stride == 1)) strip = PatchTiling::kLongStrip;
    const bool halves = depthwise.type == DType::kFloat16;
    const auto find = window.x.kernel == 3
                          ? (halves ? find_common_depthwise<half, 3> : find_common_depthwise<float, 3>)
                          : (halves ? find_common_depthwise<half, 5> : find_common_depthwise<float, 5>);
    kernel = find(strip, window.x.stride);
  }
  const Sweep sweep(window, depthwise.channels, run, strip);
  queue.launch(kernel, sweep.grid(), arguments_for(sweep, depthwise.type, depthwise.type, depthwise.activation, data));
}

void enqueue(Queue& queue, const Overlap& overlap, void* const* data) {
  const Sweep sweep(overlap.window, overlap.groups * overlap.outputs, overlap.outputs % 4 == 0 ? 4 : 1);
  queue.launch(sweep.run == 4 ? overlap_products<4> : overlap_products<1>, sweep.grid(),
               OverlapArguments{arguments_for(sweep, overlap.source, overlap.result, overlap.activation, data),
                                overlap.outputs, overlap.window.y.stride, overlap.window.x.stride});
}

void enqueue(Queue& queue, const Pool& pool, void* const* data) {
  const bool halves = pool.type == DType::kFloat16;
  const int piece = halves ? 8 : 4;
  const Sweep sweep(pool.window, pool.channels, pool.channels % piece == 0 ? piece : 1);
  const auto kernel = sweep.run == 1 ? (halves ? pool_windows<half, 1> : pool_windows<float, 1>)
                                     : (halves ? pool_windows<half, 8> : pool_windows<float, 4>);
  queue.launch(kernel, sweep.grid(), PoolArguments{sweep, data[kOutput], data[kInput], pool.kind, pool.adaptive});
}

}  // namespace oarlock::cuda
