// The first convolution of an image model. A block reads a patch of the caller's image, in whatever layout and type
// it has, into shared memory as four channels a pixel, and multiplies from there.
#include "core/backends/cuda/module/kernels/activation.cuh"
#include "core/backends/cuda/module/kernels/warp_math.cuh"

namespace oarlock::cuda {
namespace {

// A warp takes kRowTiles rows of 16 pixels at a time, and a block up to 64 outputs.
constexpr int kWidth = 16;
constexpr int kRowTiles = 2;
constexpr int kColumnTiles = 4;
constexpr int kWarps = 4;

struct Arguments {
  Stem stem;
  FloatArray output, input;
  PackedWeights weights;
  const float* bias;
  Activator activator;
  Divisor column_blocks, blocks_across, blocks_down, patch_width, kernel_width;
  int height, patch_pixels, sets;  // Of a block; a set is 32 outputs.
};

template <class T>
OARLOCK_DEVICE void stage_patch(const Arguments& a, T* patch, int image, int top, int left) {
  constexpr int kBatch = 4;
  const Stem& stem = a.stem;
  for (int first = threadIdx.x; first < a.patch_pixels; first += kBatch * blockDim.x) {
    Floats<Stem::kChannels> pixels[kBatch];
    const auto read = [&](const auto* input) {
#pragma unroll
      for (int u = 0; u < kBatch; ++u) {
        int y = first + u * blockDim.x;
        const bool wanted = y < a.patch_pixels;
        const int x = left + a.patch_width.peel(y);
        y += top;
        const bool valid = wanted & is_inside(y, stem.window.y.input) & is_inside(x, stem.window.x.input);
        const int offset = image * stem.strides[0] + y * stem.strides[1] + x * stem.strides[2];
#pragma unroll
        for (int c = 0; c < Stem::kChannels; ++c) {
          pixels[u][c] = load<1>(input + (offset + c * stem.strides[3]), valid & (c < stem.channels))[0];
        }
      }
    };
    a.input.is_half ? read(static_cast<const half*>(a.input.data)) : read(static_cast<const float*>(a.input.data));
#pragma unroll
    for (int u = 0; u < kBatch; ++u) {
      const int pixel = first + u * blockDim.x;
      if (pixel < a.patch_pixels) store(patch + pixel * Stem::kChannels, pixels[u]);
    }
  }
}

template <Math kMath>
__global__ void __launch_bounds__(kWarps * 32) stem_convolution(const __grid_constant__ Arguments a) {
  using M = WarpMath<kMath>;
  using T = typename M::Element;
  using Pixel = Stored<T, Stem::kChannels>;
  constexpr int kPiecePixels = sizeof(uint4) / sizeof(Pixel);
  const Window& window = a.stem.window;
  const int chunks = a.weights.chunks;
  const int tiles = a.sets * kColumnTiles;

  extern __shared__ uint4 shared[];
  int* tap_offsets = reinterpret_cast<int*>(shared + chunks * tiles * 32);
  float* biases = reinterpret_cast<float*>(tap_offsets + chunks * 4 * kPiecePixels);
  Pixel* patch = reinterpret_cast<Pixel*>(biases + tiles * 8);

  int image = blockIdx.x;
  const int first_column = a.column_blocks.peel(image) * tiles * 8;
  const int left = a.blocks_across.peel(image) * kWidth;
  const int top = a.blocks_down.peel(image) * a.height;
  a.weights.start_staging<8>(shared, first_column, tiles, 0, chunks);
  for (int i = threadIdx.x; i < chunks * 4 * kPiecePixels; i += blockDim.x) {
    int dy = i;
    const int dx = a.kernel_width.peel(dy);
    tap_offsets[i] = dy < window.y.kernel ? dy * a.patch_width.value + dx : -1;
  }
  if (threadIdx.x < tiles * 8)
    biases[threadIdx.x] = load_bias<1>(a.bias, first_column + threadIdx.x, a.stem.outputs)[0];
  wait_for_inputs();
  stage_patch(a, reinterpret_cast<T*>(patch), image, top * window.y.stride - window.y.pad,
              left * window.x.stride - window.x.pad);
  finish_copies();

  for (int task = threadIdx.x / 32; task < a.height / kRowTiles * a.sets; task += kWarps) {
    const int set = a.sets == 1 ? 0 : task % 2, row = (a.sets == 1 ? task : task / 2) * kRowTiles;
    const Floats<8> bias = load<8>(biases + set * 32 + lane_piece() * 8);
    typename M::Sums sums[kRowTiles][kColumnTiles] = {};
    const Pixel* corners[kRowTiles * 2];
#pragma unroll
    for (int r = 0; r < kRowTiles * 2; ++r) {
      start_from(sums[r / 2], r % 2, bias);
      corners[r] =
          patch + (row + r / 2) * window.y.stride * a.patch_width.value + (lane_row() + r % 2 * 8) * window.x.stride;
    }
#pragma unroll 1
    for (int c = 0; c < chunks; ++c) {
      const auto offsets = reinterpret_cast<const Run<int, kPiecePixels>*>(tap_offsets)[c * 4 + lane_piece()];
      const auto piece_at = [&](const Pixel* corner) {
        Run<Pixel, kPiecePixels> piece = {};
#pragma unroll
        for (int p = 0; p < kPiecePixels; ++p) {
          if (offsets[p] >= 0) piece[p] = corner[offsets[p]];
        }
        return bits_as<uint4>(piece);
      };
      decltype(M::rows({}, {})) rows[kRowTiles];
#pragma unroll
      for (int i = 0; i < kRowTiles; ++i) rows[i] = M::rows(piece_at(corners[2 * i]), piece_at(corners[2 * i + 1]));
#pragma unroll
      for (int j = 0; j < kColumnTiles; ++j) {
        const auto column = M::column(shared[(c * tiles + set * kColumnTiles + j) * 32 + lane_index()]);
#pragma unroll
        for (int i = 0; i < kRowTiles; ++i) M::multiply(sums[i][j], rows[i], column);
      }
    }
    const int column = first_column + set * 32 + lane_piece() * 8;
#pragma unroll
    for (int r = 0; r < kRowTiles * 2; ++r) {
      const int y = top + row + r / 2, x = left + lane_row() + r % 2 * 8;
      if (y >= window.y.output || x >= window.x.output || column >= a.stem.outputs) continue;
      Floats<8> run = run_of<8>(sums[r / 2], r % 2);
      a.activator.apply<T>(run);
      a.output.set(((image * window.y.output + y) * window.x.output + x) * a.stem.outputs + column, run,
                   a.stem.outputs % 8 == 0, a.stem.outputs - column);
    }
  }
}

}  // namespace

void enqueue(Queue& queue, const Stem& stem, void* const* data) {
  const Window& window = stem.window;
  const int chunks = ceil_div(window.taps() * Stem::kChannels, chunk_elements(stem.math));
  const int across = ceil_div(window.x.output, kWidth);
  // Larger blocks spread the cost of staging the weights, where there is work enough for them.
  const int64_t small_blocks =
      int64_t{window.images} * across * ceil_div(window.y.output, 8) * ceil_div(stem.outputs, 32);
  const bool large = small_blocks >= 8 * queue.card().multiprocessors;
  const int height = large ? 16 : 8;
  const int sets = large && stem.outputs > 32 && chunks <= 8 ? 2 : 1;
  const int down = ceil_div(window.y.output, height);
  const int column_blocks = ceil_div(stem.outputs, sets * 32);
  const int patch_width = (kWidth - 1) * window.x.stride + window.x.kernel;
  const int patch_pixels = patch_width * ((height - 1) * window.y.stride + window.y.kernel);
  const int shared_bytes = chunks * (sets * kColumnTiles * 512 + 32) + sets * 32 * 4 +
                           patch_pixels * Stem::kChannels * (stem.math == Math::kHalf ? 2 : 4);
  const Arguments arguments = {stem,
                               {data[kOutput], stem.result},
                               {data[kInput], stem.source},
                               {static_cast<const uint4*>(data[kWeights]), stem.outputs, chunks},
                               static_cast<const float*>(data[kBias]),
                               stem.activation,
                               column_blocks,
                               across,
                               down,
                               patch_width,
                               window.x.kernel,
                               height,
                               patch_pixels,
                               sets};
  with_math(stem.math, [&](auto math) {
    queue.launch(stem_convolution<math.value>,
                 {int64_t{window.images} * down * across * column_blocks, kWarps * 32, shared_bytes}, arguments);
  });
}

}  // namespace oarlock::cuda
