// Describes tensors to the copy engine, and launches the warpgroup kernel.
#include "core/backends/cuda/module/kernels/warpgroup_gemm.cuh"

namespace oarlock::cuda {
namespace {

// The copy engine rounds to tf32 on the way.
CUtensorMapDataType map_type(Math math) {
  return math == Math::kHalf ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
}

cuuint64_t bytes_of(Math math, int elements) { return cuuint64_t{16} * elements / piece_elements(math); }

void check_map(CUresult status) {
  if (status != CUDA_SUCCESS) throw ModuleError("CUDA could not describe a tensor: error " + std::to_string(status));
}

struct Extent {
  int rows, columns;
};

CUtensorMap map_matrix(Math math, void* data, Extent size, int stride, Extent tile,
                       CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_128B) {
  static const auto encode =
      reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(driver_function("cuTensorMapEncodeTiled"));
  const cuuint64_t sizes[] = {cuuint64_t(size.columns), cuuint64_t(size.rows)};
  const cuuint64_t strides[] = {bytes_of(math, stride)};
  const cuuint32_t box[] = {cuuint32_t(tile.columns), cuuint32_t(tile.rows)};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  check_map(encode(&map, map_type(math), 2, data, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                   CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

CUtensorMap map_windows(const Gemm& gemm, void* data, Extent tile) {
  static const auto encode =
      reinterpret_cast<decltype(&cuTensorMapEncodeIm2col)>(driver_function("cuTensorMapEncodeIm2col"));
  const WindowAxis &y = gemm.window.y, &x = gemm.window.x;
  const cuuint64_t pixel = bytes_of(gemm.math, gemm.input_stride);
  const cuuint64_t sizes[] = {cuuint64_t(gemm.channels), cuuint64_t(x.input), cuuint64_t(y.input),
                              cuuint64_t(gemm.window.images)};
  const cuuint64_t strides[] = {pixel, pixel * x.input, pixel * x.input * y.input};
  const int first[] = {-x.pad, -y.pad};
  const int last[] = {last_corner(x), last_corner(y)};
  const cuuint32_t steps[] = {1, cuuint32_t(x.stride), cuuint32_t(y.stride), 1};
  CUtensorMap map;
  check_map(encode(&map, map_type(gemm.math), 4, data, sizes, strides, first, last, tile.columns, tile.rows, steps,
                   CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  return map;
}

TileSource source_of(const Gemm& gemm, const WarpgroupTile& tile, void* input, void* weights, void* bias) {
  const Window& window = gemm.window;
  const int depth = WarpgroupTiling::step_depth(gemm.math);
  const int row_length = chunks_of(gemm) * chunk_elements(gemm.math);
  return {window.is_pointwise()
              ? map_matrix(gemm.math, input, {window.pixels(), gemm.channels}, gemm.input_stride, {tile.rows(), depth})
              : map_windows(gemm, input, {tile.rows(), depth}),
          map_matrix(gemm.math, weights, {round_up(gemm.outputs, Pack::kRowSet), row_length}, row_length,
                     {tile.columns, depth}),
          window.y,
          window.x,
          window.x.output,
          window.y.output,
          ceil_div(gemm.channels, depth),
          window.x.kernel,
          static_cast<const float*>(bias),
          gemm.channels,
          WarpgroupTiling::steps(gemm),
          window.is_pointwise()};
}

template <Math kMath, int kIndex = 0>
void (*find_kernel(const WarpgroupTile& tile))(WarpgroupGemmArguments) {
  if constexpr (kIndex < std::size(kWarpgroupTiles)) {
    if constexpr (kWarpgroupTiles[kIndex].suits(kMath)) {
      if (tile == kWarpgroupTiles[kIndex]) return warpgroup_gemm<kMath, kIndex>;
    }
    return find_kernel<kMath, kIndex + 1>(tile);
  } else {
    return nullptr;
  }
}

}  // namespace

void enqueue(Queue& queue, const Gemm& gemm, const WarpgroupTiling& tiling, void* const* data, const Gemm* shortcut) {
  const WarpgroupTile& tile = tiling.tile;
  const int blocks = tiling.blocks(queue.card(), gemm);
  WarpgroupGemmArguments a = {
      .output = {data[kOutput], gemm.result},
      .residual = shortcut != nullptr ? nullptr : data[kResidual],
      .activator = gemm.activation,
      .splits = tiling.splits,
      .column_tiles = ceil_div(gemm.outputs, tile.columns),
      .rows = gemm.window.pixels(),
      .outputs = gemm.outputs,
      .tiles = tiling.tiles(gemm),
      .tile_stride = blocks / tiling.splits,
      .stages = tiling.stages,
      .backwards = queue.turn_round(),
  };
  a.sources[0] = source_of(gemm, tile, data[kInput], data[kWeights], data[kBias]);
  if (shortcut != nullptr)
    a.sources[1] = source_of(*shortcut, tile, data[kSecondInput], data[kSecondWeights], data[kSecondBias]);
  a.steps = a.sources[0].steps + a.sources[1].steps;
  a.steps_per_split = ceil_div(a.steps, tiling.splits);
  if (a.residual != nullptr) {
    a.residual_map = map_matrix(gemm.math, data[kResidual], {a.rows, a.outputs}, a.outputs, {tile.rows(), tile.columns},
                                CU_TENSOR_MAP_SWIZZLE_NONE);
  }
  queue.launch(gemm.math == Math::kHalf ? find_kernel<Math::kHalf>(tile) : find_kernel<Math::kTf32>(tile),
               {blocks, warpgroup_gemm_threads(tile), tiling.shared_bytes(), tiling.splits}, a);
}

}  // namespace oarlock::cuda
