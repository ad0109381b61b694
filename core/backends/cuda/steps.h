// What the host side asks of the module: one plain struct for each kind of kernel. Sizes and strides count
// elements, and no tensor has 2^31 of them. Any change here needs a new kModuleVersion.
#pragma once

#include <cstdint>

#include "core/graph/ops/elementwise.h"

namespace oarlock::cuda {

// How products are computed. Sums are always float32.
enum class Math : uint8_t {
  kHalf,   // Operands are stored as float16.
  kTf32,   // Operands are stored as float32, and rounded to 11 bits.
  kExact,  // As exact as float32.
};

constexpr DType operand_type(Math math) { return math == Math::kHalf ? DType::kFloat16 : DType::kFloat32; }
// Matrix kernels read 16 bytes, a piece, at a time. Four pieces of a row are a chunk.
constexpr int piece_elements(Math math) { return math == Math::kHalf ? 8 : 4; }
constexpr int chunk_elements(Math math) { return 4 * piece_elements(math); }

struct Activation {
  op::UnaryKind kind;
  float alpha, beta;
};

struct WindowAxis {
  int input, output, kernel, stride, dilation, pad, pad_end;

  bool operator==(const WindowAxis&) const = default;
};

// A window that slides over `images` channels-last images. A matrix is one image of one row.
struct Window {
  int images;
  WindowAxis y, x;

  constexpr int taps() const { return y.kernel * x.kernel; }
  constexpr int pixels() const { return images * y.output * x.output; }
  constexpr bool is_pointwise() const {
    return taps() == 1 && y.stride * x.stride == 1 && y.pad == 0 && x.pad == 0 && y.input == y.output &&
           x.input == x.output;
  }
};

// Every step writes data[0]. These are the other slots of the steps that have weights. A bias is float32.
enum Slot : uint8_t { kOutput, kInput, kWeights, kBias, kResidual, kSecondWeights, kSecondBias, kSecondInput, kSlots };
// After them comes the scratch memory of a library's call.
constexpr int kWorkspace = kSlots;

// Lays weights out for the matrix kernels: for each group, one row of [tap][padded channel] for each output.
// Rows are padded to whole chunks, and come in shuffled sets of kRowSet (see packed_row).
struct Pack {
  static constexpr int kRowSet = 32;

  Math math;
  DType source;
  int groups, outputs, taps, channels, padded_channels;
  int group_stride, tap_stride, channel_stride;
  // Output n is at (n % inner_outputs) * output_stride + (n / inner_outputs) * outer_stride.
  int inner_outputs, output_stride, outer_stride;

  constexpr int rows() const { return (outputs + kRowSet - 1) / kRowSet * kRowSet; }
  constexpr int row_length() const {
    return (taps * padded_channels + chunk_elements(math) - 1) / chunk_elements(math) * chunk_elements(math);
  }
};

// Convolution and matrix product. The input and the residual have the operand type. `channels` and the input's
// strides are whole pieces. The residual is laid out like the output, and needs an even number of outputs.
struct Gemm {
  Math math;
  DType result;
  Window window;
  int groups, channels, outputs;  // The last two are for one group.
  int input_stride, output_stride;
  int input_group_stride, weight_group_stride, bias_group_stride, output_group_stride;
  Activation activation;
};

// Two Gemms of one tap and one group, where `shortcut` makes the residual of `gemm` from the second input, weights
// and bias. Cards that can will add both products in one kernel, and leave data[kResidual] untouched.
struct GemmPair {
  Gemm gemm, shortcut;
};

// A convolution of at most four channels, read from any layout. Its weights are packed with four channels.
struct Stem {
  static constexpr int kChannels = 4;
  static constexpr int kMaxKernel = 7;
  static constexpr int kMaxStride = 2;

  Math math;
  DType source, result;
  Window window;  // Not dilated.
  int channels, outputs;
  int strides[4];  // Image, row, column, channel.
  Activation activation;
};

// The weights are float32 [tap][channel]. The result has the input's type.
struct Depthwise {
  DType type;
  Window window;
  int channels;
  Activation activation;

  // Whether it is one of the windows that have unrolled kernels.
  constexpr bool is_common() const {
    return (window.x.kernel == 3 || window.x.kernel == 5) && window.y.kernel == window.x.kernel &&
           window.x.dilation * window.y.dilation == 1 && window.x.stride <= 2 && window.y.stride <= 2 &&
           channels % 4 == 0;
  }
};

// A pointwise Gemm, then a common Depthwise with the second weights and bias. What lies between stays on the chip.
struct ExpandDepthwise {
  static constexpr int kMaxChunks = 12;

  Math math;
  int channels, input_stride;
  Activation activation;
  Depthwise depthwise;
};

// Finishes a transposed convolution from the products [input pixel][group][tap][output of the group].
struct Overlap {
  DType source, result;
  Window window;
  int groups, outputs;
  Activation activation;
};

struct Pool {
  enum Kind : uint8_t { kMax, kAverage, kAveragePadded };

  DType type;
  Kind kind;
  bool adaptive;  // Whether windows follow from the input and output sizes alone.
  Window window;
  int channels;
};

// data[1..4] are q, k, v and an optional float32 mask. Depths and the strides of q, k and v are whole pieces.
struct Attention {
  enum : uint8_t { kQuery = 1, kKey, kValue, kMask };
  struct Strides {
    int batch, head, row;
  };

  Math math;
  int batch, heads, queries, keys, depth, value_depth;
  float scale;
  Strides strides[5];  // For each slot.
  int mask_key_stride;
  bool clears_masked_rows;
};

// Works along the middle axis of [outer, length, inner].
struct Rows {
  enum Kind : uint8_t { kSum, kMax, kMin, kProduct, kSoftmax, kLogSoftmax, kLayerNorm };

  Kind kind;
  DType source, result;
  int outer, length, inner;
  int parts;       // Reductions give [outer, parts, inner], each part from its share of the length.
  float constant;  // What a reduction is multiplied by, or the epsilon of kLayerNorm (scale in kWeights).
};

// Strided copies and chains of elementwise operators. A value starts as data[1] and goes through the instructions.
struct Map {
  static constexpr int kMaxRank = 8;
  static constexpr int kMaxInstructions = 8;
  enum Code : uint8_t {
    kUnary,
    kBinary,    // value = value (kind) operand
    kReversed,  // value = operand (kind) value
    kSelect,    // value = value ? operand : the operand after it
  };
  struct Instruction {
    Code code;
    uint8_t kind;  // An op::UnaryKind or op::BinaryKind.
    uint8_t operand;
    float alpha, beta;
  };
  struct Operand {
    DType type;
    int strides[kMaxRank];
  };

  bool integer;  // Whether the value is an int64 rather than a float32.
  int rank, operand_count, instruction_count;
  int shape[kMaxRank];
  Operand operands[kSlots];  // For each slot. If data[1] is null, the value starts as zero.
  Instruction instructions[kMaxInstructions];
};

// Takes rows of `row_bytes` from [outer, size] by the indices in data[2]. A bad index gives zeros, and
// writes `tag` to the int32 in data[3].
struct Gather {
  enum : uint8_t { kIndices = 2, kFault };

  DType index_type;
  int outer, size, count, tag;
  int64_t row_bytes;
};

// Resamples the middle axes of [outer, y, x, inner] by the tables of Tap in data[2] and data[3].
struct Resample {
  enum : uint8_t { kRowTaps = 2, kColumnTaps };
  struct Tap {
    int index;
    float weight;
  };
  struct Axis {
    int input, output, taps;
  };

  DType source, result;
  int outer, inner;
  Axis y, x;
};

// One direction of a recurrent layer in float32, with the usual activations. The weights are [unit][gate, unit] for
// the kernel, which holds at most kMaxUnits, and [gate, unit][unit] for cuBLASLt.
struct Recurrent {
  enum : uint8_t { kResetBias = 3, kFirstHidden, kFirstCell, kLastHidden, kLastCell };
  static constexpr int kMaxUnits = 2048;

  int gates;  // 4 for an LSTM, 3 for a GRU that resets after the product, 1 for a plain cell.
  int steps, batch, units;
  bool reverse;

  bool operator==(const Recurrent&) const = default;
};

// For cuBLASLt: [groups, rows, depth] times the transpose of [groups, outputs, depth], all dense. Here the bias has the
// result's type, as has the residual.
struct Product {
  Math math;
  DType result;
  int groups, rows, depth, outputs;
  bool has_bias, has_residual;

  bool operator==(const Product&) const = default;
};

// For cuDNN: a convolution without bias. All is dense, channels-last and of the operand type, and the weights are
// [groups * outputs, taps, channels]. A transposed one has the sizes of the convolution that it undoes.
struct Convolution {
  static constexpr int kMaxRank = 3;

  Math math;
  bool transposed;
  int images, groups, channels, outputs;  // The last two are for one group.
  int rank;                               // 2 or 3.
  WindowAxis axes[kMaxRank];

  constexpr double multiplications() const {
    double count = 1.0 * images * groups * channels * outputs;
    for (int i = 0; i < rank; ++i) count *= 1.0 * axes[i].output * axes[i].kernel;
    return count;
  }
  bool operator==(const Convolution&) const = default;
};

struct ModuleCall;

struct Step {
  enum Kind : uint8_t {
    kPack,
    kGemm,
    kGemmPair,
    kStem,
    kDepthwise,
    kExpandDepthwise,
    kOverlap,
    kPool,
    kAttention,
    kRows,
    kMap,
    kGather,
    kResample,
    kRecurrent,
    kProduct,
    kConvolution,
  };

  Kind kind;
  // Kernels fetch their weights while the one before still runs. This forbids that, for weights made in the run.
  bool fresh_weights;
  ModuleCall* call;  // Null unless one of NVIDIA's libraries does the step.
  void* data[kWorkspace + 1];
  union {
    Map map;
    Pack pack;
    Gemm gemm;
    GemmPair gemm_pair;
    Stem stem;
    Depthwise depthwise;
    ExpandDepthwise expand_depthwise;
    Overlap overlap;
    Pool pool;
    Attention attention;
    Rows rows;
    Gather gather;
    Resample resample;
    Recurrent recurrent;
    Product product;
    Convolution convolution;
  };
};

}  // namespace oarlock::cuda
