// An operator that can compute any band of rows of its output from bands of its inputs. A pipeline runs several
// of them depth first, so that the tensors between them never leave the cache.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "core/backends/cpu/kernels/rows.h"
#include "core/backends/cpu/work.h"
#include "core/base/small_vector.h"
#include "core/runtime/kernel.h"

namespace oarlock::cpu {

constexpr size_t kMaxStageInputs = 8;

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
  // Whether threads should divide it by columns. Slices of a few rows, as a line of text gives, would each need most
  // of their neighbours' pixels, and moving those between cores takes longer than computing them.
  bool is_sliced_by_columns(size_t slices) const { return images == 1 && width >= 4 * height && height <= 16 * slices; }
  friend bool operator==(const ImageShape&, const ImageShape&) = default;
};

// One image, or a ring of its most recent rows.
struct ImageView {
  float* data;
  size_t pixel_stride;
  size_t row_stride;
  size_t ring_rows;  // 0 for a whole image.

  // One image of a whole tensor. Null data stays null.
  static ImageView of(float* tensor, const ImageShape& shape, size_t image) {
    return {tensor == nullptr ? nullptr : tensor + image * shape.image_floats(), shape.channels, shape.row_floats(), 0};
  }
  // The pixels from the start of a row on. They carry on evenly into later rows, until the ring wraps.
  OutRows pixels(size_t row) const {
    return OutRows{data, pixel_stride}.from(0, (ring_rows == 0 ? row : row % ring_rows) * row_stride);
  }
};

struct StageCall {
  const StepContext& context;
  size_t image;
  Range rows;     // Of the output, which does not wrap within them.
  Range columns;  // All of them, unless StageInfo::can_slice_columns. A pointwise stage gets a slice of one row only.
  Share share;
  const ImageView* inputs;  // One for each of StageInfo::inputs.
  ImageView output;
  std::byte* scratch;

  size_t pixels() const { return rows.size() * columns.size(); }
  // These two start at the call's first pixel. The input has to be aligned.
  OutRows input_pixels(size_t input) const { return inputs[input].pixels(rows.begin).from(columns.begin); }
  OutRows output_pixels() const { return output.pixels(rows.begin).from(columns.begin); }
};

struct StageInput {
  ValueId value;
  ImageShape shape;
  bool can_stream = true;  // Whether it may arrive band by band, in a ring.
  // Each output pixel reads only the same pixel of this input, which then never wraps within a call.
  bool is_aligned = false;
};

// What a pipeline needs to know to schedule a stage.
struct StageInfo {
  SmallVector<StageInput, 2> inputs;
  ValueId output;
  ImageShape out;
  double flops = 0;
  size_t weight_bytes = 0;
  size_t row_multiple = 1;           // Bands that are not a multiple of this waste work.
  size_t least_pixels = 1;           // And so do bands smaller than this.
  size_t max_shares = 1;             // How many ways its output channels can be divided among threads.
  bool is_pointwise = false;         // Every input is aligned, and columns can be sliced.
  bool can_slice_columns = false;    // Whether it heeds StageCall::columns.
  bool treats_images_alike = false;  // A pointwise stage can then take a batch as one tall image.
  bool needs_dense_input = false;    // Whether pixels must have no gaps between them.
  bool needs_dense_output = false;
};

// The product of an image and a factor for each of its channels.
struct ChannelScaling {
  ValueId image;
  ValueId factors;
  size_t image_stride;  // Of the factors.
};

class Stage {
 public:
  explicit Stage(StageInfo info) : info_(std::move(info)) {}
  virtual ~Stage() = default;

  const StageInfo& info() const { return info_; }
  // The rows that these rows of the output need, within the image, of the inputs that are not aligned. They never move
  // back up.
  virtual Range input_rows(Range rows) const { return rows; }
  virtual Range input_columns(Range columns) const { return columns; }
  // Called once, with the tallest band that it will be asked for. Returns the scratch bytes for one thread.
  virtual size_t prepare(size_t /*max_rows*/, bool /*is_input_streamed*/) { return 0; }
  // Called on each thread before its first band of an image. The scratch memory then stays the stage's own.
  virtual void begin_image(const StepContext& /*context*/, size_t /*image*/, std::byte* /*scratch*/) const {}
  virtual void run(const StageCall& call) const = 0;
  // See Step::may_overwrite.
  virtual bool may_overwrite(ValueId /*value*/) const { return false; }

  // If the stage is such a product, the one that reads it may be able to scale its weights instead.
  virtual std::optional<ChannelScaling> as_channel_scaling() const { return std::nullopt; }
  // Returns whether the stage now reads the unscaled image as its input.
  virtual bool take_channel_scaling(const ChannelScaling& /*scaling*/) { return false; }

 protected:
  // The shape of the first input.
  const ImageShape& in() const { return info_.inputs[0].shape; }

  StageInfo info_;
};

// A step that runs the stage, and absorbs the stages that feed it where that pays.
std::unique_ptr<Step> make_pipeline(std::unique_ptr<Stage> stage, int threads);

}  // namespace oarlock::cpu
