// A pointwise convolution and the depthwise one after it. A block expands a patch of pixels into shared memory, halo
// included, and slides the window over that. The wide tensor between the two is never written out.
#include "core/backends/cuda/module/kernels/activation.cuh"
#include "core/backends/cuda/module/kernels/depthwise.cuh"
#include "core/backends/cuda/module/kernels/warp_math.cuh"
#include "core/backends/cuda/module/tiling.h"

namespace oarlock::cuda {
namespace {

constexpr int kThreads = PatchTiling::kThreads;
constexpr int kWarps = kThreads / 32;

struct Arguments {
  ExpandDepthwise fused;
  PatchTiling tiling;
  void* output;
  const void* input;
  PackedWeights weights;
  const float *bias, *tap_weights, *tap_bias;
  Activator first_activator, second_activator;
  Divisor channel_blocks, blocks_across, blocks_down, patch_width, runs, strips;
  int patch_pixels, row_tiles;
};

template <class T>
struct SharedPatch {
  OARLOCK_DEVICE SharedPatch(const Arguments& a, uint4* shared, int taps)
      : weights(shared),
        inputs(weights + a.weights.chunks * a.tiling.channels * 4),
        parameters(reinterpret_cast<float*>(inputs + a.weights.chunks * a.row_tiles * 64)),
        offsets(reinterpret_cast<int*>(parameters + (taps + 2) * a.tiling.channels)),
        expanded(reinterpret_cast<T*>(offsets + a.row_tiles * 16)) {}

  uint4* weights;
  uint4* inputs;      // [chunk][pixel][piece]
  float* parameters;  // [the first bias, the second, then each tap][channel]
  int* offsets;       // Of each pixel in the input; negative in the padding.
  T* expanded;        // [pixel][channel]
};

template <Math kMath>
OARLOCK_DEVICE void expand(const Arguments& a, const SharedPatch<typename WarpMath<kMath>::Element>& patch) {
  using M = WarpMath<kMath>;
  using T = typename M::Element;
  const int tiles = a.tiling.channels / 8, pitch = a.tiling.pitch();
  // A task is two tiles of rows by two of columns.
  const int pairs = tiles / 2, row_pairs = (a.row_tiles + 1) / 2;
  for (int pair = threadIdx.x / 32, row_pair = 0;; pair += kWarps) {
    while (pair >= pairs) pair -= pairs, ++row_pair;
    if (row_pair >= row_pairs) break;
    const int first_pixels[2] = {row_pair * 32, min(row_pair * 2 + 1, a.row_tiles - 1) * 16};
    const int channel = pair * 16 + lane_piece() * 4;
    const Floats<4> bias = load<4>(patch.parameters + channel);
    typename M::Sums sums[2][2] = {};
#pragma unroll
    for (int r = 0; r < 4; ++r) start_from(sums[r / 2], r % 2, bias);
#pragma unroll 1
    for (int c = 0; c < a.weights.chunks; ++c) {
      const uint4* weights = patch.weights + (c * tiles + pair * 2) * 32 + lane_index();
      const auto left = M::column(weights[0]), right = M::column(weights[32]);
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const uint4* inputs = patch.inputs + (c * a.row_tiles * 16 + first_pixels[i]) * 4 + lane_index();
        const auto rows = M::rows(inputs[0], inputs[32]);
        M::multiply(sums[i][0], rows, left);
        M::multiply(sums[i][1], rows, right);
      }
    }
    Floats<4> runs[4];
#pragma unroll
    for (int r = 0; r < 4; ++r) runs[r] = run_of<4>(sums[r / 2], r % 2);
    a.first_activator.apply<T>(reinterpret_cast<Floats<16>&>(runs));
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const int pixel = first_pixels[r / 2] + r % 2 * 8 + lane_row();
      *reinterpret_cast<Stored<T, 4>*>(patch.expanded + pixel * pitch + channel) =
          patch.offsets[pixel] < 0 ? Stored<T, 4>{} : narrow<T>(runs[r]);
    }
  }
}

template <Math kMath, class Shape>
__global__ void __launch_bounds__(kThreads, 2) expand_depthwise(const __grid_constant__ Arguments a) {
  using T = typename WarpMath<kMath>::Element;
  constexpr int kTaps = Shape::kernel * Shape::kernel;
  const Window& window = a.fused.depthwise.window;
  const PatchTiling& tiling = a.tiling;
  const int channels = a.fused.depthwise.channels;
  extern __shared__ uint4 shared[];
  const SharedPatch<T> patch(a, shared, kTaps);

  int image = blockIdx.x;
  const int first_channel = a.channel_blocks.peel(image) * tiling.channels;
  const int left = a.blocks_across.peel(image) * tiling.width;
  const int top = a.blocks_down.peel(image) * tiling.height;
  a.weights.start_staging<4>(patch.weights, first_channel, tiling.channels / 8, 0, a.weights.chunks);
  for (int i = threadIdx.x; i < (kTaps + 2) * a.runs.value; i += kThreads) {
    int row = i;
    const int channel = first_channel + a.runs.peel(row) * 4;
    const float* from = row == 0 ? a.bias : row == 1 ? a.tap_bias : a.tap_weights + (row - 2) * channels;
    const bool valid = from != nullptr && channel < channels;
    start_copy(reinterpret_cast<uint4*>(patch.parameters) + i, valid ? from + channel : a.tap_weights, valid);
  }
  for (int i = threadIdx.x; i < a.row_tiles * 16; i += kThreads) {
    int y = i;
    const int x = left * window.x.stride - window.x.pad + a.patch_width.peel(y);
    y += top * window.y.stride - window.y.pad;
    const bool valid = i < a.patch_pixels && is_inside(y, window.y.input) && is_inside(x, window.x.input);
    patch.offsets[i] = valid ? ((image * window.y.input + y) * window.x.input + x) * a.fused.input_stride : -1;
  }
  __syncthreads();

  wait_for_inputs();
  for (int i = threadIdx.x; i < a.row_tiles * 64; i += kThreads) {
    const int offset = patch.offsets[i / 4];
    for (int c = 0; c < a.weights.chunks; ++c) {
      const int channel = (c * 4 + lane_piece()) * piece_elements(kMath);
      const bool valid = offset >= 0 && channel < a.fused.channels;
      start_copy(patch.inputs + c * a.row_tiles * 64 + i,
                 static_cast<const T*>(a.input) + (valid ? offset + channel : 0), valid);
    }
  }
  finish_copies();
  expand<kMath>(a, patch);

  // A thread keeps to one run of channels, and so to one set of weights.
  int first_strip = threadIdx.x;
  const int channel = a.runs.peel(first_strip) * 4;
  const int strips_at_once = a.runs.divide(kThreads);
  const TapWeights<Shape::kernel> weights(patch.parameters + 2 * tiling.channels + channel, tiling.channels);
  const Floats<4> bias = load<4>(patch.parameters + tiling.channels + channel);
  const int pitch = tiling.pitch();
  __syncthreads();
  if (first_strip >= strips_at_once || first_channel + channel >= channels) return;
  const int height = min(tiling.height, window.y.output - top), width = min(tiling.width, window.x.output - left);
  for (int strip = first_strip; strip < height * a.strips.value; strip += strips_at_once) {
    int y = strip;
    const int x = a.strips.peel(y) * Shape::strip;
    const T* corner =
        patch.expanded + (y * window.y.stride * a.patch_width.value + x * window.x.stride) * pitch + channel;
    Floats<4> sums[Shape::strip];
#pragma unroll
    for (Floats<4>& sum : sums) sum = bias;
    Shape::accumulate(
        sums, [&](int row, int column) { return load<4>(corner + (row * a.patch_width.value + column) * pitch); },
        weights);
    a.second_activator.apply<T>(reinterpret_cast<Floats<Shape::strip * 4>&>(sums));
    T* output =
        static_cast<T*>(a.output) +
        (((image * window.y.output + top + y) * window.x.output + left + x) * channels + first_channel + channel);
#pragma unroll
    for (int i = 0; i < Shape::strip; ++i) {
      if (x + i < width) store(output + i * channels, sums[i]);
    }
  }
}

template <Math kMath>
auto find_kernel(const WindowAxis& x, int strip) {
  constexpr int kLong = PatchTiling::kLongStrip;
  if (x.kernel == 5) return expand_depthwise<kMath, DepthwiseShape<5, 1, 1>>;
  if (strip == 1) return expand_depthwise<kMath, DepthwiseShape<3, 1, 1>>;
  if (x.stride == 1) return expand_depthwise<kMath, DepthwiseShape<3, kLong, 1>>;
  return expand_depthwise<kMath, DepthwiseShape<3, kLong, 2>>;
}

}  // namespace

void enqueue(Queue& queue, const ExpandDepthwise& fused, const PatchTiling& tiling, void* const* data) {
  const Window& window = fused.depthwise.window;
  const Arguments arguments = {
      .fused = fused,
      .tiling = tiling,
      .output = data[kOutput],
      .input = data[kInput],
      .weights = {static_cast<const uint4*>(data[kWeights]), fused.depthwise.channels,
                  ceil_div(fused.channels, chunk_elements(fused.math))},
      .bias = static_cast<const float*>(data[kBias]),
      .tap_weights = static_cast<const float*>(data[kSecondWeights]),
      .tap_bias = static_cast<const float*>(data[kSecondBias]),
      .first_activator = fused.activation,
      .second_activator = fused.depthwise.activation,
      .channel_blocks = ceil_div(fused.depthwise.channels, tiling.channels),
      .blocks_across = ceil_div(window.x.output, tiling.width),
      .blocks_down = ceil_div(window.y.output, tiling.height),
      .patch_width = tiling.input_width(window),
      .runs = tiling.channels / 4,
      .strips = ceil_div(tiling.width, tiling.strip),
      .patch_pixels = tiling.input_height(window) * tiling.input_width(window),
      .row_tiles = tiling.row_tiles(window),
  };
  with_math(fused.math, [&](auto math) {
    queue.launch(find_kernel<math.value>(window.x, tiling.strip),
                 {tiling.blocks(fused), kThreads, tiling.shared_bytes(fused)}, arguments);
  });
}

}  // namespace oarlock::cuda
