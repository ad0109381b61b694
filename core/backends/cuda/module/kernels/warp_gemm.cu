// Launches the matrix kernel, and packs its weights.
#include "core/backends/cuda/module/kernels/warp_gemm.cuh"

namespace oarlock::cuda {
namespace {

struct PackArguments {
  Pack pack;
  FloatArray output, input;
  Divisor row_length, rows, padded_channels, inner_outputs;
  int count;
};

__global__ void pack_weights(const __grid_constant__ PackArguments a) {
  const Pack& pack = a.pack;
  const int index = thread_index();
  wait_for_inputs();
  if (index >= a.count) return;
  int group = index;
  int tap = a.row_length.peel(group);
  const int channel = a.padded_channels.peel(tap);
  int n = packed_row(a.rows.peel(group));
  const bool valid = n < pack.outputs && tap < pack.taps && channel < pack.channels;
  const int inner = a.inner_outputs.peel(n);
  Floats<1> value = a.input.get<1>(group * pack.group_stride + inner * pack.output_stride + n * pack.outer_stride +
                                       tap * pack.tap_stride + channel * pack.channel_stride,
                                   valid);
  if (pack.math == Math::kTf32) value[0] = __uint_as_float(round_to_tf32(__float_as_uint(value[0])));
  a.output.set(index, value);
}

}  // namespace

void enqueue(Queue& queue, const Pack& pack, void* const* data) {
  const int count = pack.groups * pack.rows() * pack.row_length();
  queue.launch(pack_weights, Grid::covering(count, 256),
               PackArguments{pack,
                             {data[kOutput], operand_type(pack.math)},
                             {data[kInput], pack.source},
                             pack.row_length(),
                             pack.rows(),
                             pack.padded_channels,
                             pack.inner_outputs,
                             count});
}

void enqueue(Queue& queue, const Gemm& gemm, const WarpTiling& tiling, void* const* data) {
  const Window& window = gemm.window;
  const int chunks = chunks_of(gemm);
  const WarpGemmArguments arguments = {
      .gemm = gemm,
      .tiling = tiling,
      .output = {data[kOutput], gemm.result},
      .input = data[kInput],
      .weights = {static_cast<const uint4*>(data[kWeights]), gemm.outputs, chunks},
      .bias = static_cast<const float*>(data[kBias]),
      .residual = data[kResidual],
      .activator = gemm.activation,
      .splits = tiling.splits,
      .column_blocks = ceil_div(gemm.outputs, tiling.columns()),
      .row_blocks = ceil_div(window.pixels(), tiling.rows()),
      .row_warps = tiling.row_warps,
      .owned_rows = tiling.rows() / tiling.splits,
      .output_width = window.x.output,
      .output_height = window.y.output,
      .tap_pieces = gemm.channels / piece_elements(gemm.math),
      .kernel_width = window.x.kernel,
      .rows = window.pixels(),
      .chunks_per_split = ceil_div(chunks, tiling.splits),
      .whole_runs = gemm.outputs % 4 == 0,
  };
  with_math(gemm.math, [&](auto math) {
    queue.launch(find_warp_gemm<math.value>(tiling),
                 {tiling.blocks(gemm), tiling.warps() * 32, tiling.shared_bytes(), tiling.splits}, arguments);
  });
}

}  // namespace oarlock::cuda
