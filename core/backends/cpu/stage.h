// An operator that can compute any band of rows of its output from a band of its input. A Pipeline runs several
// of them depth first, so that the tensors between them never leave the cache.
#pragma once

#include <memory>

#include "core/backends/cpu/kernels/rows.h"
#include "core/backends/cpu/work.h"
#include "core/runtime/kernel.h"

namespace oarlock::cpu {

struct ImageShape {
  size_t images = 1;
  size_t height = 1;
  size_t width = 1;
  size_t channels = 1;

  // A tensor of four axes as it is; any other as one column of pixels, with its last axis as the channels.
  static ImageShape of(const Shape& shape);
  size_t row_floats() const { return width * channels; }
  size_t image_floats() const { return height * row_floats(); }
  size_t floats() const { return images * image_floats(); }
  friend bool operator==(const ImageShape&, const ImageShape&) = default;
};

// Some rows of one image. Its pixels are evenly spaced, also from one row to the next.
struct ImageView {
  float* data = nullptr;
  size_t first_row = 0;
  size_t pixel_stride = 0;
  size_t row_stride = 0;

  // One image of a whole tensor. Null data stays null.
  static ImageView of(float* tensor, const ImageShape& shape, size_t image) {
    return {tensor == nullptr ? nullptr : tensor + image * shape.image_floats(), 0, shape.channels, shape.row_floats()};
  }
  // The pixels from the start of a row on.
  OutRows pixels(size_t row) const {
    return {data == nullptr ? nullptr : data + (row - first_row) * row_stride, pixel_stride};
  }
};

struct StageCall {
  const StepContext& context;
  size_t image;
  Range rows;  // Of the output.
  Share share;
  ImageView input;
  ImageView output;
  std::byte* scratch;
};

// What a pipeline needs to know to schedule a stage.
struct StageInfo {
  ValueId input;
  ValueId output;
  ImageShape in;
  ImageShape out;
  double flops = 0;
  size_t weight_bytes = 0;
  size_t row_multiple = 1;         // Bands that are not a multiple of this waste work.
  size_t least_pixels = 1;         // And so do bands smaller than this.
  size_t max_shares = 1;           // How many ways its output channels can be divided among threads.
  bool is_pointwise = false;       // Each pixel is computed alone, and in the same way in every image.
  bool needs_dense_input = false;  // Whether its pixels must have no gaps between them.
  bool needs_dense_output = false;
};

class Stage {
 public:
  explicit Stage(const StageInfo& info) : info_(info) {}
  virtual ~Stage() = default;

  const StageInfo& info() const { return info_; }
  // The rows of the input, within the image, that these rows of the output need.
  virtual Range input_rows(Range rows) const { return rows; }
  // Whether `value` can arrive band by band, in StageCall::input.
  virtual bool can_stream(ValueId value) const { return value == info_.input; }
  // Makes that value info().input. Stages with several alike inputs override both.
  virtual void stream(ValueId /*value*/) {}
  // Called once, with the tallest band that it will be asked for. Returns the scratch bytes for one thread.
  virtual size_t prepare(size_t /*max_rows*/, size_t /*input_pixel_stride*/) { return 0; }
  virtual void run(const StageCall& call) const = 0;
  // See Step::may_overwrite.
  virtual bool may_overwrite(ValueId /*value*/) const { return false; }

 protected:
  // The call's first pixel in another tensor that is shaped like the output. Null for kNoValue.
  InRows pixels_like_output(const StageCall& call, ValueId value) const {
    return ImageView::of(call.context.data(value), info_.out, call.image).pixels(call.rows.begin);
  }

  StageInfo info_;
};

// A step that runs the stage, and absorbs the stages that follow it where that pays.
std::unique_ptr<Step> make_pipeline(std::unique_ptr<Stage> stage, int threads);

}  // namespace oarlock::cpu
