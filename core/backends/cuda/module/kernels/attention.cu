// Attention with a running softmax. A warp takes 16 queries and 64 columns of the values, and reads all operands
// straight into registers. With few queries, the warps of a block share out the keys instead.
#include "core/backends/cuda/module/kernels/warp_math.cuh"

namespace oarlock::cuda {
namespace {

constexpr int kSlab = 64;  // Of the depth, and of the values' columns.
constexpr int kMaxWarps = 8;
constexpr int kPitch = kSlab + 4;  // A row of partial results ends with its maximum and its total.

struct Arguments {
  Attention attention;
  void* data[5];
  Divisor slabs, query_blocks, heads;
  bool shares_keys;
};

// Rows g and g + 8 of a warp's results, before they are divided by `total`.
template <class Sums>
struct Progress {
  Sums sums[kSlab / 8] = {};
  float maximum[2] = {-INFINITY, -INFINITY};
  float total[2] = {};
};

// A row that has seen only masked keys must not subtract infinity from itself.
OARLOCK_DEVICE float weight_of(float score, float maximum) {
  return quick_exp2((score - (maximum == -INFINITY ? 0 : maximum)) * kLog2E);
}

// A query whose keys are all masked has sums and a total of zero. Unless it is cleared, it gives 0 / 0.
OARLOCK_DEVICE float share_of(float total, bool clears) { return total == 0 && clears ? 0 : 1 / total; }

// Element e of each of the pieces, as one piece.
template <int kCount>
OARLOCK_DEVICE uint4 gather_column(const uint4 (&pieces)[kCount], int e) {
  Run<unsigned, 4> column;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (kCount == 4) {
      column[i] = bits_as<Run<unsigned, 4>>(pieces[i])[e];
    } else {
      column[i] = __byte_perm(bits_as<Run<unsigned, 4>>(pieces[2 * i])[e / 2],
                              bits_as<Run<unsigned, 4>>(pieces[2 * i + 1])[e / 2], e % 2 == 0 ? 0x5410 : 0x7632);
    }
  }
  return bits_as<uint4>(column);
}

template <Math kMath>
__global__ void __launch_bounds__(kMaxWarps * 32, kMath == Math::kHalf ? 2 : 1)
    attend(const __grid_constant__ Arguments a) {
  using M = WarpMath<kMath>;
  using T = typename M::Element;
  constexpr int kPiece = piece_elements(kMath);
  constexpr int kKeys = chunk_elements(kMath);  // In each round.
  constexpr int kChunks = kSlab / kKeys;        // In a slab of the depth.
  constexpr int kSpans = 8 / kPiece;            // Pieces that a lane reads from each value.
  const Attention& p = a.attention;
  const int warp = threadIdx.x / 32, warps = blockDim.x / 32;

  int batch = blockIdx.x;
  const int first_column = a.slabs.peel(batch) * kSlab;
  const int query_block = a.query_blocks.peel(batch);
  const int head = a.heads.peel(batch);
  const int first_query = (a.shares_keys ? query_block : query_block * warps + warp) * 16;
  const auto offset = [&](int slot, int row) {
    return batch * p.strides[slot].batch + head * p.strides[slot].head + row * p.strides[slot].row;
  };
  const auto at = [&](int slot, int row, int column) {
    return static_cast<T*>(a.data[slot]) + (offset(slot, row) + column);
  };
  const int queries[2] = {min(first_query + lane_row(), p.queries - 1),
                          min(first_query + lane_row() + 8, p.queries - 1)};
  const auto* mask = static_cast<const float*>(a.data[Attention::kMask]);

  Progress<typename M::Sums> progress;
  wait_for_inputs();
#pragma unroll 1
  for (int first_key = a.shares_keys ? warp * kKeys : 0; first_key < p.keys;
       first_key += (a.shares_keys ? warps : 1) * kKeys) {
    // The lane's scores are for the keys whose values it reads.
    const auto key_of = [&](int i) { return first_key + i / 2 * 8 + lane_piece() * 2 + i % 2; };
    uint4 values[kSpans][kPiece];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int column = first_column + (i / kPiece * 8 + lane_row()) * kPiece, key = key_of(i % kPiece);
      values[i / kPiece][i % kPiece] =
          load_piece(at(Attention::kValue, key, column), key < p.keys && column < p.value_depth);
    }

    typename M::Sums products[kKeys / 8] = {};
#pragma unroll 1
    for (int slab = 0; slab < p.depth; slab += kSlab) {
      uint4 pieces[kChunks][2 + kKeys / 8];
#pragma unroll
      for (int c = 0; c < kChunks; ++c) {
        const int column = slab + c * kKeys + lane_piece() * kPiece;
#pragma unroll
        for (int r = 0; r < 2 + kKeys / 8; ++r) {
          const T* from = r < 2 ? at(Attention::kQuery, queries[r % 2], column)
                                : at(Attention::kKey, min(first_key + (r - 2) * 8 + lane_row(), p.keys - 1), column);
          pieces[c][r] = load_piece(from, column < p.depth);
        }
      }
#pragma unroll
      for (int c = 0; c < kChunks; ++c) {
        const auto rows = M::rows(pieces[c][0], pieces[c][1]);
#pragma unroll
        for (int j = 0; j < kKeys / 8; ++j) M::multiply(products[j], rows, M::column(M::rounded(pieces[c][2 + j])));
      }
    }

    uint4 weights[2];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      Floats<kPiece> scores = run_of<kPiece>(products, r);
      float maximum = progress.maximum[r];
#pragma unroll
      for (int i = 0; i < kPiece; ++i) {
        const int key = key_of(i);
        scores[i] = key < p.keys ? scores[i] * p.scale : -INFINITY;
        if (mask != nullptr && key < p.keys)
          scores[i] += mask[offset(Attention::kMask, queries[r]) + key * p.mask_key_stride];
        maximum = fmaxf(maximum, scores[i]);
      }
      maximum = fmaxf(maximum, __shfl_xor_sync(kAllLanes, maximum, 1));
      maximum = fmaxf(maximum, __shfl_xor_sync(kAllLanes, maximum, 2));
      const float fade = weight_of(progress.maximum[r], maximum);
      progress.maximum[r] = maximum;
      progress.total[r] *= fade;
#pragma unroll
      for (int i = 0; i < kPiece; ++i) progress.total[r] += scores[i] = weight_of(scores[i], maximum);
#pragma unroll
      for (int i = 0; i < 16; ++i) progress.sums[i / 2].scale(2 * r + i % 2, fade);
      weights[r] = bits_as<uint4>(narrow<T>(scores));
    }
    const auto rows = M::rows(weights[0], weights[1]);
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      M::multiply(progress.sums[j], rows, M::column(M::rounded(gather_column(values[j / kPiece], j % kPiece))));
    }
  }

  extern __shared__ uint4 shared[];
  float* partial = reinterpret_cast<float*>(shared);
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    float total = progress.total[r];
    total += __shfl_xor_sync(kAllLanes, total, 1);
    total += __shfl_xor_sync(kAllLanes, total, 2);
    const int row = lane_row() + r * 8;
    float* own = partial + (warp * 16 + row) * kPitch;
    const float factor = a.shares_keys ? 1 : share_of(total, p.clears_masked_rows);
#pragma unroll
    for (int i = 0; i < kSpans * 2; ++i) {
      const int column = (i / 2 * 8 + lane_piece() * 2 + i % 2) * kPiece;
      Floats<kPiece> run;
#pragma unroll
      for (int e = 0; e < kPiece; ++e) run[e] = progress.sums[i / 2 * kPiece + e].get(2 * r + i % 2) * factor;
      if (a.shares_keys) {
        store(own + column, run);
      } else if (first_query + row < p.queries && first_column + column < p.value_depth) {
        store(at(kOutput, first_query + row, first_column + column), run);
      }
    }
    if (a.shares_keys && lane_piece() == 0) store(own + kSlab, Floats<2>{progress.maximum[r], total});
  }
  if (!a.shares_keys) return;

  __syncthreads();
  for (int i = threadIdx.x; i < 16 * kSlab / 4; i += blockDim.x) {
    const int row = i / (kSlab / 4), column = i % (kSlab / 4) * 4;
    float maximum = -INFINITY, total = 0;
#pragma unroll 4
    for (int w = 0; w < warps; ++w) maximum = fmaxf(maximum, partial[(w * 16 + row) * kPitch + kSlab]);
    Floats<4> run = {};
#pragma unroll 4
    for (int w = 0; w < warps; ++w) {
      const float* other = partial + (w * 16 + row) * kPitch;
      const float fade = weight_of(other[kSlab], maximum);
      const Floats<4> part = load<4>(other + column);
      total += fade * other[kSlab + 1];
#pragma unroll
      for (int e = 0; e < 4; ++e) run[e] += fade * part[e];
    }
    const float factor = share_of(total, p.clears_masked_rows);
#pragma unroll
    for (int e = 0; e < 4; ++e) run[e] *= factor;
    if (first_query + row < p.queries && first_column + column < p.value_depth) {
      store(at(kOutput, first_query + row, first_column + column), run);
    }
  }
}

}  // namespace

void enqueue(Queue& queue, const Attention& attention, void* const* data) {
  const int slabs = ceil_div(attention.value_depth, kSlab);
  const int query_tiles = ceil_div(attention.queries, 16);
  const int64_t matrices = int64_t{attention.batch} * attention.heads * slabs;
  const int rounds = ceil_div(attention.keys, chunk_elements(attention.math));
  const bool shares_keys = rounds > 1 && matrices * query_tiles < 4 * queue.card().multiprocessors;
  const int warps = shares_keys ? std::min(rounds, kMaxWarps) : std::min(query_tiles, 4);
  const int query_blocks = shares_keys ? query_tiles : ceil_div(query_tiles, warps);
  const Arguments arguments = {
      attention, {data[0], data[1], data[2], data[3], data[4]}, slabs, query_blocks, attention.heads, shares_keys};
  with_math(attention.math, [&](auto math) {
    queue.launch(attend<math.value>, {matrices * query_blocks, warps * 32, shares_keys ? warps * 16 * kPitch * 4 : 0},
                 arguments);
  });
}

}  // namespace oarlock::cuda
