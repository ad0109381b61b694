#include "core/backends/cpu/narrow_matrix.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/kernels/narrow_gemm.h"
#include "core/base/function_ref.h"

namespace oarlock::cpu {
namespace {

// A sum is at most the product of the Euclidean lengths of its row and its column, so int16 values are scaled to
// these lengths over each block of depth. Rounding adds at most 14 to either, and the product stays under 2^31.
constexpr float kRowLength = 32740;
constexpr float kColumnLength = 65400;
constexpr size_t kInt16BlockWords = 64;  // Deeper blocks leave fewer bits for each value.

// Below this, a scale's inverse would overflow.
constexpr float kLeastScale = 2e-38F;
// Few enough rows to stay in the cache between being measured and being encoded.
constexpr size_t kRowsAtOnce = 16;

// These two keep NaN, which is how a value that is not finite reaches the results.
float larger(float a, float b) { return a > b || std::isnan(a) ? a : b; }
float scale_for(float size, float limit) { return larger(size / limit, kLeastScale); }

MatrixLayout narrow_layout(const Narrowing& narrowing, size_t words, size_t columns) {
  const Precision precision = narrowing.precision;
  const NarrowGemmKernels kernels = narrow_gemm_kernels();
  if (precision == Precision::kInt16) {
    return {words, columns, kernels.int16, narrowing.weight_steps == nullptr ? kInt16BlockWords : SIZE_MAX};
  }
  return {words, columns, precision == Precision::kInt8 ? kernels.int8 : kernels.bf16, SIZE_MAX};
}

Encode encoder_for(Precision precision) {
  const QuantizeKernels& kernels = quantize_kernels();
  if (precision == Precision::kInt16) return kernels.to_int16;
  return precision == Precision::kInt8 ? kernels.to_int8 : kernels.to_bf16;
}

// Shows the matrix a few columns at a time, each as a row.
void for_each_columns(const MatrixSource& source, size_t depth, size_t columns,
                      FunctionRef<void(InRows rows, Range which)> visit) {
  const Tensor transposed = make_floats(source.is_transposed ? 0 : checked_product(kRowsAtOnce, depth));
  for (size_t first = 0; first < columns; first += kRowsAtOnce) {
    const Range which{first, std::min(columns, first + kRowsAtOnce)};
    if (source.is_transposed) {
      visit(source.rows.from(first), which);
    } else {
      const OutRows rows{transposed.data<float>(), depth};
      movement_kernels().transpose(source.rows.from(0, first), rows, depth, which.size());
      visit(rows, which);
    }
  }
}

// Whether every value is a whole number of steps, but for the rounding of a few float32 operations.
bool are_multiples(std::span<const float> values, float step) {
  constexpr float kRounder = 12582912;  // 1.5 * 2^23
  const float inverse = 1 / step;
  for (size_t first = 0; first < values.size(); first += 32) {
    int misses = 0;
    for (const float value : values.subspan(first, std::min<size_t>(32, values.size() - first))) {
      const float steps = value * inverse;
      misses += std::abs(steps - ((steps + kRounder) - kRounder)) <= 1e-6F * std::abs(steps) ? 0 : 1;
    }
    if (misses > 0) return false;
  }
  return true;
}

// How many steps from zero the column's peak is, or 0 if no count up to 255 fits.
int count_steps(std::span<const float> column, float peak) {
  if (are_multiples(column, peak / 127)) return 127;  // By far the most common.
  for (int count = 1; count <= 255; ++count) {
    if (are_multiples(column, peak / static_cast<float>(count))) return count;
  }
  return 0;
}

}  // namespace

std::optional<WeightSteps> WeightSteps::find(const MatrixSource& source, size_t depth, size_t columns) {
  WeightSteps found;
  for_each_columns(source, depth, columns, [&](InRows rows, Range which) {
    for (size_t i = 0; i < which.size() && found.steps.size() == which.begin + i; ++i) {
      const std::span column(rows.row(i), depth);
      float peak = 0;
      quantize_kernels().peaks(rows.from(i), 1, depth, &peak);
      if (peak == 0) peak = 127;
      const int count = count_steps(column, peak);
      if (count == 0) return;
      found.steps.push_back(peak / static_cast<float>(count));
      if (count > 128 || (count == 128 && std::ranges::max(column) == peak)) found.fit_in_int8 = false;
    }
  });
  return found.steps.size() == columns ? std::optional(std::move(found)) : std::nullopt;
}

Narrowing Narrowing::fitted_to(size_t taps, size_t channels, size_t columns) const {
  if (weight_steps == nullptr &&
      (channels < 16 || columns < kLeastNarrowColumns || taps * channels < 4096 / std::min<size_t>(columns, 128))) {
    return {};
  }
  const bool can_use_bytes =
      narrow_gemm_kernels().int8 != nullptr && (weight_steps == nullptr || weight_steps->fit_in_int8);
  return {precision == Precision::kInt8 && !can_use_bytes ? Precision::kInt16 : precision, weight_steps};
}

NarrowMatrix::NarrowMatrix(const Narrowing& narrowing, const MatrixSource& source, size_t depth, size_t columns,
                           const float* bias)
    : precision_(narrowing.precision),
      values_per_word_(narrowing.values_per_word()),
      depth_(depth),
      is_exact_(narrowing.weight_steps != nullptr),
      encode_(encoder_for(precision_)),
      packed_(narrow_layout(narrowing, words_in(depth), columns), 1),
      column_scales_(layout().blocks() * layout().padded_columns()),
      column_sums_(column_scales_.size()) {
  const Tensor encoded = make_floats(checked_product(columns, row_words()));
  const OutRows words{encoded.data<float>(), row_words()};
  for_each_columns(source, depth, columns, [&](InRows rows, Range which) {
    encode_columns(rows, which, narrowing.weight_steps, words.from(which.begin));
  });
  if (precision_ == Precision::kInt8) sum_columns(words);
  packed_.pack(0, {words, true}, bias);
}

void NarrowMatrix::encode_columns(InRows columns, Range which, const WeightSteps* weight_steps, OutRows words) {
  const bool is_int16 = precision_ == Precision::kInt16;
  const float limit = is_int16 ? 32767 : 127;
  float* scales = column_scales_.data() + which.begin;
  for (Range block = layout().block_from(0); block.size() > 0; block = layout().block_from(block.end)) {
    const Range values = values_of(block);
    const InRows input = columns.from(0, values.begin);
    std::array<float, kRowsAtOnce> peaks{};
    std::array<float, kRowsAtOnce> lengths{};
    std::array<float, kRowsAtOnce> multipliers{};
    kernels_.peaks(input, which.size(), values.size(), peaks.data());
    if (is_int16) kernels_.lengths(input, which.size(), values.size(), lengths.data());
    for (size_t i = 0; i < which.size(); ++i) {
      scales[i] = weight_steps != nullptr ? weight_steps->steps[which.begin + i]
                                          : larger(scale_for(peaks[i], limit), lengths[i] / kColumnLength);
      multipliers[i] = 1 / scales[i];
    }
    encode_({{multipliers.data(), 1}, -limit - 1, limit}, input, words.from(0, block.begin), which.size(),
            values.size());
    scales += layout().padded_columns();
  }
}

void NarrowMatrix::sum_columns(InRows words) {
  int32_t* sums = column_sums_.data();
  for (Range block = layout().block_from(0); block.size() > 0; block = layout().block_from(block.end)) {
    for (size_t column = 0; column < layout().columns(); ++column) {
      const auto* values = reinterpret_cast<const int8_t*>(words.row(column) + block.begin);
      sums[column] = std::accumulate(values, values + block.size() * values_per_word_, 0);
    }
    sums += layout().padded_columns();
  }
}

bool NarrowMatrix::measure(InRows input, size_t rows, size_t columns, float* sizes) const {
  if (precision_ == Precision::kInt8) return kernels_.peaks(input, rows, columns, sizes);
  kernels_.lengths(input, rows, columns, sizes);
  return true;
}

Encoding NarrowMatrix::full_range(bool is_signed) const {
  if (precision_ == Precision::kInt16) return {{}, -kRowLength, kRowLength};
  return is_signed ? Encoding{{}, -127, 127, 128} : Encoding{{}, 0, 255};
}

NarrowRows NarrowMatrix::encode_evenly(InRows input, OutRows words, size_t rows, size_t columns, Encoding encoding,
                                       float* scale) const {
  const float multiplier = 1 / *scale;
  encoding.multipliers = {&multiplier, 0};
  const bool is_flat = input.stride == columns && words.stride * values_per_word_ == columns;
  encode_(encoding, input, words, is_flat ? 1 : rows, is_flat ? rows * columns : columns);
  return {words, {scale, 0}, 0, encoding.zero};
}

// Without a grid, the values are encoded as they are.
NarrowRows NarrowMatrix::encode_on(const std::optional<Grid>& grid, InRows input, OutRows words, size_t rows,
                                   size_t columns, float* scale) const {
  const Grid used = grid.value_or(Grid{1});
  *scale = used.step;
  const int32_t zero = used.low >= -255 ? -static_cast<int32_t>(used.low) : 0;
  return encode_evenly(input, words, rows, columns, {{}, used.low, used.high, zero}, scale);
}

size_t NarrowMatrix::row_scratch_bytes(size_t rows) const {
  return round_up(checked_product(rows, row_words() + layout().blocks(), sizeof(float)), kAlignment);
}

NarrowRows NarrowMatrix::encode_rows(InRows input, size_t rows, const std::optional<Grid>& grid,
                                     std::byte* scratch) const {
  const OutRows words{floats_at(scratch, 0), row_words()};
  const OutRows scales{words.row(rows), rows};  // A row for each block.
  if (grid || precision_ == Precision::kBfloat16) {
    return encode_on(grid, input, words, rows, depth_, scales.data);
  }
  // Bytes need one zero for all the rows, so those are all measured first.
  const size_t at_once = precision_ == Precision::kInt8 ? rows : kRowsAtOnce;
  Encoding encoding;
  for (size_t first = 0; first < rows; first += at_once) {
    const size_t end = std::min(rows, first + at_once);
    bool is_signed = false;
    float* sizes = scales.data;
    for (Range block = layout().block_from(0); block.size() > 0; block = layout().block_from(block.end)) {
      const Range values = values_of(block);
      is_signed |= measure(input.from(first, values.begin), end - first, values.size(), sizes + first);
      sizes += rows;
    }
    encoding = full_range(is_signed);
    sizes = scales.data;
    for (Range block = layout().block_from(0); block.size() > 0; block = layout().block_from(block.end)) {
      const Range values = values_of(block);
      for (size_t row = first; row < end; row += kRowsAtOnce) {
        const size_t count = std::min(kRowsAtOnce, end - row);
        std::array<float, kRowsAtOnce> multipliers{};
        for (size_t i = 0; i < count; ++i) {
          sizes[row + i] = scale_for(sizes[row + i], encoding.high);
          multipliers[i] = 1 / sizes[row + i];
        }
        encoding.multipliers = {multipliers.data(), 1};
        encode_(encoding, input.from(row, values.begin), words.from(row, block.begin), count, values.size());
      }
      sizes += rows;
    }
  }
  return {words, {scales.data, 1}, rows, encoding.zero};
}

size_t NarrowMatrix::pixel_scratch_bytes(size_t pixels, size_t channels) const {
  return checked_product(checked_product(pixels, words_in(channels)) + kEncodeOverrun + 1, sizeof(float));
}

NarrowRows NarrowMatrix::encode_pixels(InRows input, size_t pixels, size_t channels, const std::optional<Grid>& grid,
                                       std::byte* scratch) const {
  const OutRows words{floats_at(scratch, 0), words_in(channels)};
  float* scale = words.row(pixels) + kEncodeOverrun;
  if (grid || precision_ == Precision::kBfloat16) return encode_on(grid, input, words, pixels, channels, scale);

  float largest = 0;
  bool is_signed = false;
  for (size_t first = 0; first < pixels; first += kRowsAtOnce) {
    std::array<float, kRowsAtOnce> sizes{};
    is_signed |= measure(input.from(first), std::min(kRowsAtOnce, pixels - first), channels, sizes.data());
    for (const float size : sizes) largest = larger(largest, size);
  }
  const Encoding encoding = full_range(is_signed);
  *scale = scale_for(largest, encoding.high);
  if (precision_ == Precision::kInt16) {
    // A block of a patch is no longer than all the pixels that it touches.
    const size_t block = layout().block_from(0).size();
    const size_t touched = block % words.stride == 0 ? block / words.stride : block / words.stride + 2;
    *scale *= std::sqrt(static_cast<float>(std::min(touched, layout().depth() / words.stride)));
  }
  return encode_evenly(input, words, pixels, channels, encoding, scale);
}

void NarrowMatrix::multiply(const NarrowRows& left, Product product, Share share, const Snaps& snaps) const {
  product.left.rows = left.words;
  const BlockRescale rescale{{left.scales, column_scales_.data(), column_sums_.data(), left.zero, snaps},
                             left.scale_stride};
  packed_.multiply(0, product, share, &rescale);
}

}  // namespace oarlock::cpu
