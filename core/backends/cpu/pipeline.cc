#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "core/backends/cpu/kernels/gemm.h"
#include "core/backends/cpu/stage.h"

namespace oarlock::cpu {
namespace {

double knob(const char* name, double fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atof(text) : fallback;
}

// The output is cut into slices of rows, one for each thread, and each slice into bands. For every band, each
// stage in turn computes the rows that the next one lacks, into a buffer that slides down the image.
class Pipeline : public Step {
 public:
  Pipeline(std::unique_ptr<Stage> stage, int threads) : threads_(threads) { stages_.push_back(std::move(stage)); }

  double flops() const override {
    double total = 0;
    for (const auto& stage : stages_) total += stage->info().flops;
    return total;
  }

  bool may_overwrite(ValueId input) const override { return stages_.size() == 1 && stages_[0]->may_overwrite(input); }

  bool absorb(std::unique_ptr<Step>& next, ValueId link) override {
    auto* follower = dynamic_cast<Pipeline*>(next.get());
    if (follower == nullptr || !follower->stages_[0]->can_stream(link)) return false;
    follower->stages_[0]->stream(link);
    if (follower->stages_[0]->info().in != last().out) return false;
    stages_.push_back(std::move(follower->stages_[0]));
    if (is_worth_streaming()) return true;
    follower->stages_[0] = std::move(stages_.back());
    stages_.pop_back();
    return false;
  }

  size_t prepare() override {
    divide_work();
    buffers_.resize(stages_.size());
    const size_t band = choose_band();
    for (size_t slice = 0; slice < slices_; ++slice) {
      schedule_starts_.push_back(schedule_.size());
      const size_t multiple = last().row_multiple;
      const Range units = Share{slice, slices_}.of(ceil_div(height_, multiple));
      schedule_slice({units.begin * multiple, std::min(height_, units.end * multiple)}, band);
    }
    schedule_starts_.push_back(schedule_.size());

    ScratchLayout layout;
    size_t stage_scratch = 0;
    for (size_t index = 0; index < stages_.size(); ++index) {
      Buffer& buffer = buffers_[index];
      const size_t input_stride = index == 0 ? stages_[0]->info().in.channels : buffers_[index - 1].pixel_stride;
      stage_scratch = std::max(stage_scratch, stages_[index]->prepare(buffer.tallest_band, input_stride));
      if (index + 1 == stages_.size()) break;
      buffer.pixel_stride = pixel_stride_after(index);
      buffer.row_stride = buffer.pixel_stride * stages_[index]->info().out.width;
      buffer.offset = layout.add(checked_product(buffer.rows, buffer.row_stride));
    }
    stage_scratch_offset_ = layout.add_bytes(stage_scratch);
    worker_bytes_ = layout.bytes();
    return checked_product(worker_bytes_, is_parallel_ ? threads_ : 1);
  }

  void run(const StepContext& context) const override {
    if (tasks() == 1) return run_task(context, 0, 0, {}, context.scratch);
    const Workers serial(nullptr, 1, nullptr);
    (is_parallel_ ? context.workers : serial).for_each(tasks(), [&](size_t task, int worker) {
      run_task(context, task / shares_ / slices_, task / shares_ % slices_, {task % shares_, shares_},
               context.scratch + static_cast<size_t>(worker) * worker_bytes_);
    });
  }

 private:
  // Holds a stage's most recent rows for the next stage.
  struct Buffer {
    size_t rows = 0;
    size_t tallest_band = 0;
    size_t pixel_stride = 0;
    size_t row_stride = 0;
    size_t offset = 0;
  };

  // One call of one stage.
  struct Move {
    size_t stage;
    Range rows;
    size_t input_first_row;  // The first rows that its two buffers hold.
    size_t output_first_row;
    size_t slide;  // By how many rows the output buffer's contents move up first.
  };

  const StageInfo& last() const { return stages_.back()->info(); }
  size_t tasks() const { return images_ * slices_ * shares_; }

  // Whole vectors keep every pixel aligned.
  size_t pixel_stride_after(size_t index) const {
    const StageInfo& info = stages_[index]->info();
    const size_t lanes = gemm_kernels().lanes;
    const bool is_dense =
        info.needs_dense_output || stages_[index + 1]->info().needs_dense_input || info.out.channels <= lanes / 2;
    static const bool pad = knob("K_PAD", 1) != 0;
    return is_dense || !pad ? info.out.channels : round_up(info.out.channels, lanes);
  }

  // The smallest band of the output that lets every stage work efficiently.
  size_t least_band() const {
    size_t band = 1;
    for (const auto& stage : stages_) {
      const StageInfo& info = stage->info();
      const size_t rows = round_up(ceil_div(info.least_pixels, info.out.width), info.row_multiple);
      band = std::max(band, ceil_div(rows * last().out.height, info.out.height));
    }
    return round_up(band, last().row_multiple);
  }

  // The bytes that a band in the middle of the image touches, weights aside.
  double band_bytes(size_t band) const {
    const size_t height = last().out.height;
    band = std::min(band, height);
    Range rows{(height - band) / 2, (height - band) / 2 + band};
    auto floats = static_cast<double>(band * last().out.row_floats());
    for (size_t index = stages_.size(); index-- > 0;) {
      rows = stages_[index]->input_rows(rows);
      floats += static_cast<double>(rows.size() * stages_[index]->info().in.row_floats());
    }
    return floats * sizeof(float);
  }

  double weight_bytes() const {
    double bytes = 0;
    for (const auto& stage : stages_) bytes += static_cast<double>(stage->info().weight_bytes);
    return bytes;
  }

  // Judges the stage that was added last.
  bool is_worth_streaming() const {
    const auto cache = static_cast<double>(l2_cache_bytes());
    static const double least = knob("K_LEAST", 0.25);
    static const double most = knob("K_MOST", 0.7);
    if (static_cast<double>(last().in.image_floats() * sizeof(float)) < cache * least) return false;
    const size_t band = least_band();
    if (weight_bytes() + band_bytes(band) > cache * most) return false;
    // Each thread recomputes the rows that its slice shares with the one above.
    const size_t slices = ceil_div(static_cast<size_t>(threads_), last().out.images);
    if (slices == 1) return true;
    const size_t height = last().out.height;
    if (height < slices * band) return false;
    Range rows{height / 4, height / 4 + height / slices};
    double needed = 0;
    for (size_t index = stages_.size(); index-- > 0;) {
      const StageInfo& info = stages_[index]->info();
      needed += info.flops * static_cast<double>(rows.size()) / static_cast<double>(info.out.height);
      rows = stages_[index]->input_rows(rows);
    }
    return needed * static_cast<double>(slices) <= flops() * 1.1;
  }

  void divide_work() {
    const StageInfo& info = last();
    const bool is_alone = stages_.size() == 1;
    // A batch is then one tall image, which passes over the weights fewer times.
    const bool merges_images = is_alone && info.is_pointwise;
    images_ = merges_images ? 1 : info.out.images;
    height_ = merges_images ? info.out.images * info.out.height : info.out.height;

    const auto moved = static_cast<double>(stages_[0]->info().in.floats()) + static_cast<double>(info.out.floats());
    const size_t threads = useful_threads(flops() + (moved + weight_bytes() / sizeof(float)) * kMoveCost, threads_);
    is_parallel_ = threads > 1;
    if (images_ % threads == 0 || images_ >= 8 * threads) return;
    const size_t parts = images_ < threads ? threads / std::gcd(threads, images_) : threads;
    const size_t units = ceil_div(height_, info.row_multiple);
    // Threads that split the rows each read all the weights; threads that split the channels, all the input.
    const bool prefers_shares = weight_bytes() > static_cast<double>(info.in.image_floats() * sizeof(float));
    if (is_alone && prefers_shares) {
      shares_ = std::gcd(parts, info.max_shares);
      if (info.max_shares >= 4 * parts) shares_ = parts;
    }
    slices_ = std::min(parts / shares_, units);
    if (is_alone && slices_ * shares_ < parts) shares_ = std::min(info.max_shares, parts / slices_);
  }

  size_t choose_band() const {
    const auto cache = static_cast<double>(l2_cache_bytes());
    static const double small = knob("K_BAND", 0.2);
    // Weights that do not stay in cache are fetched again for each band, so those get taller ones.
    const double budget = weight_bytes() > cache / 2 ? 4 * cache : cache * small;
    const size_t least = least_band();
    const double fixed = band_bytes(least);
    if (fixed >= budget) return least;
    const double row_bytes = band_bytes(last().out.height) / static_cast<double>(last().out.height);
    return least + static_cast<size_t>((budget - fixed) / row_bytes) / last().row_multiple * last().row_multiple;
  }

  void schedule_slice(Range slice, size_t band) {
    const size_t count = stages_.size();
    band = round_up(ceil_div(slice.size(), ceil_div(slice.size(), band)), last().row_multiple);
    std::vector<Range> held(count);
    std::vector<Move> moves(count);
    for (size_t row = slice.begin; row < slice.end; row += band) {
      Range needed{row, std::min(slice.end, row + band)};
      size_t first = count;  // The earliest stage that has something to do.
      while (first > 0 && needed.size() > 0 && needed.end > held[first - 1].end) {
        const size_t index = --first;
        const StageInfo& info = stages_[index]->info();
        Range rows{std::max(needed.begin, held[index].end), needed.end};
        if (index + 1 < count)
          rows.end = std::min(info.out.height, rows.begin + round_up(rows.size(), info.row_multiple));
        moves[index] = {index, rows, 0, needed.begin, needed.begin - held[index].begin};
        held[index] = {needed.begin, rows.end};
        buffers_[index].rows = std::max(buffers_[index].rows, held[index].size());
        buffers_[index].tallest_band = std::max(buffers_[index].tallest_band, rows.size());
        needed = stages_[index]->input_rows(rows);
      }
      for (size_t index = first; index < count; ++index) {
        if (index > 0) moves[index].input_first_row = held[index - 1].begin;
        schedule_.push_back(moves[index]);
      }
    }
  }

  void run_task(const StepContext& context, size_t image, size_t slice, Share share, std::byte* scratch) const {
    const auto buffer_view = [&](size_t index, size_t first_row) {
      const Buffer& buffer = buffers_[index];
      return ImageView{floats_at(scratch, buffer.offset), first_row, buffer.pixel_stride, buffer.row_stride};
    };
    for (size_t next = schedule_starts_[slice]; next < schedule_starts_[slice + 1]; ++next) {
      if (context.workers.cancelled()) return;
      const Move& move = schedule_[next];
      const StageInfo& info = stages_[move.stage]->info();
      const bool is_last = move.stage + 1 == stages_.size();
      const ImageView input = move.stage == 0 ? ImageView::of(context.data(info.input), info.in, image)
                                              : buffer_view(move.stage - 1, move.input_first_row);
      const ImageView output = is_last ? ImageView::of(context.data(info.output), info.out, image)
                                       : buffer_view(move.stage, move.output_first_row);
      if (const size_t kept = move.rows.begin - move.output_first_row; kept > 0 && move.slide > 0) {
        std::memmove(output.data, output.data + move.slide * output.row_stride,
                     kept * output.row_stride * sizeof(float));
      }
      stages_[move.stage]->run({context, image, move.rows, share, input, output, scratch + stage_scratch_offset_});
    }
  }

  std::vector<std::unique_ptr<Stage>> stages_;
  int threads_;
  bool is_parallel_ = false;
  size_t images_ = 1;
  size_t height_ = 1;
  size_t slices_ = 1;
  size_t shares_ = 1;
  std::vector<Buffer> buffers_;
  std::vector<Move> schedule_;
  std::vector<size_t> schedule_starts_;  // For each slice.
  size_t stage_scratch_offset_ = 0;
  size_t worker_bytes_ = 0;
};

}  // namespace

ImageShape ImageShape::of(const Shape& shape) {
  const auto size = [](int64_t dim) { return static_cast<size_t>(dim); };
  if (shape.rank() == 4) return {size(shape[0]), size(shape[1]), size(shape[2]), size(shape[3])};
  if (shape.empty()) return {};
  return {1, size(shape.count(0, shape.rank() - 1)), 1, size(shape.back())};
}

std::unique_ptr<Step> make_pipeline(std::unique_ptr<Stage> stage, int threads) {
  return std::make_unique<Pipeline>(std::move(stage), threads);
}

}  // namespace oarlock::cpu
