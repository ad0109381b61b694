// Products with a constant matrix in int16, bfloat16 or int8. The left-hand side arrives as floats, and is encoded
// into scratch memory just before it is used.
#pragma once

#include <optional>
#include <vector>

#include "core/backends/cpu/kernels/quantize.h"
#include "core/backends/cpu/matrix.h"
#include "core/backends/cpu/precision.h"

namespace oarlock::cpu {

// The weights of a quantised model: each column holds whole multiples of its step.
struct WeightSteps {
  std::vector<float> steps;
  bool fit_in_int8 = true;  // A zero point can take them up to 255 steps from zero.

  // Empty if some column is not like that.
  static std::optional<WeightSteps> find(const MatrixSource& source, size_t depth, size_t columns);
};

// A float model's product with fewer columns than this stays in float32.
constexpr size_t kLeastNarrowColumns = 32;

// How a product is to be computed.
struct Narrowing {
  Precision precision = Precision::kFloat32;
  const WeightSteps* weight_steps = nullptr;  // Set if the model file has quantised both sides.

  // What is really used for a product whose depth is `taps` runs of `channels`: float32 where nothing would be gained,
  // and int16 where there is no quicker way to do int8.
  Narrowing fitted_to(size_t taps, size_t channels, size_t columns) const;
  bool is_narrow() const { return precision != Precision::kFloat32; }
  size_t values_per_word() const { return precision == Precision::kInt8 ? 4 : (is_narrow() ? 2 : 1); }
};

// A left-hand side that has been encoded.
struct NarrowRows {
  InRows words;
  InRows scales;
  size_t scale_stride = 0;  // From one block of depth to the next.
  int32_t zero = 0;
};

class NarrowMatrix {
 public:
  // `narrowing` has been fitted. `bias` is optional.
  NarrowMatrix(const Narrowing& narrowing, const MatrixSource& source, size_t depth, size_t columns, const float* bias);

  Precision precision() const { return precision_; }
  size_t depth() const { return depth_; }
  const MatrixLayout& layout() const { return packed_.layout(); }
  const PackedMatrices& packed() const { return packed_; }
  // Whether it is for a quantised model, whose left-hand sides come with a grid.
  bool is_exact() const { return is_exact_; }
  size_t values_per_word() const { return values_per_word_; }
  size_t words_in(size_t values) const { return ceil_div(values, values_per_word_); }

  // In both kinds of encoding, values are rounded to `grid` if there is one, and otherwise scaled to fit.
  //
  // Rows of the whole depth, each with scales of its own.
  size_t row_scratch_bytes(size_t rows) const;
  NarrowRows encode_rows(InRows input, size_t rows, const std::optional<Grid>& grid, std::byte* scratch) const;
  // Pixels that patches will be gathered from, which must therefore share one scale. Each takes words_in(channels).
  size_t pixel_scratch_bytes(size_t pixels, size_t channels) const;
  NarrowRows encode_pixels(InRows input, size_t pixels, size_t channels, const std::optional<Grid>& grid,
                           std::byte* scratch) const;

  // The product's own left-hand rows are replaced; its offsets, if any, count words.
  void multiply(const NarrowRows& left, Product product, Share share = {}, const Snaps& snaps = {}) const;

 private:
  void encode_columns(InRows columns, Range which, const WeightSteps* weight_steps, OutRows words);
  void sum_columns(InRows words);
  // Returns whether any value may be negative.
  bool measure(InRows input, size_t rows, size_t columns, float* sizes) const;
  // The encoding, but for its multipliers, of values whose size has been scaled to its `high`.
  Encoding full_range(bool is_signed) const;
  NarrowRows encode_evenly(InRows input, OutRows words, size_t rows, size_t columns, Encoding encoding,
                           float* scale) const;
  NarrowRows encode_on(const std::optional<Grid>& grid, InRows input, OutRows words, size_t rows, size_t columns,
                       float* scale) const;
  size_t row_words() const { return round_up<size_t>(layout().depth(), 16); }
  Range values_of(Range words) const {
    return {words.begin * values_per_word_, std::min(depth_, words.end * values_per_word_)};
  }

  const QuantizeKernels& kernels_ = quantize_kernels();
  Precision precision_;
  size_t values_per_word_;
  size_t depth_;
  bool is_exact_;
  Encode encode_;
  PackedMatrices packed_;
  // A row of each for every block of depth.
  std::vector<float> column_scales_;
  std::vector<int32_t> column_sums_;
};

}  // namespace oarlock::cpu
