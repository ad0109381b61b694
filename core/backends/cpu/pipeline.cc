#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "core/backends/cpu/kernels/gemm.h"
#include "core/backends/cpu/stage.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kMaxStages = 24;
constexpr size_t kNoStage = SIZE_MAX;

size_t bytes_of(size_t floats) { return floats * sizeof(float); }

// A tree of stages. The root writes the step's output; each other stage writes a ring of rows, and is run by its
// reader whenever that lacks some. Threads take different images, slices of rows, or shares of the channels.
class Pipeline : public Step {
 public:
  Pipeline(std::unique_ptr<Stage> stage, int threads) : threads_(threads) { members_.emplace_back(std::move(stage)); }

  double flops() const override {
    double total = 0;
    for (const Member& member : members_) total += member.info().flops;
    return total;
  }

  bool may_overwrite(ValueId input) const override {
    return members_.size() == 1 && root().stage->may_overwrite(input);
  }

  bool absorb(Step& producer, ValueId link) override {
    auto* source = dynamic_cast<Pipeline*>(&producer);
    if (source == nullptr) return false;
    for (size_t reader = 0; reader < members_.size(); ++reader) {
      const std::vector<StageInput>& inputs = members_[reader].info().inputs;
      for (size_t input = 0; input < inputs.size(); ++input) {
        if (inputs[input].value != link || !inputs[input].can_stream ||
            inputs[input].shape != source->root().info().out)
          continue;
        return try_fold_scaling(*source, reader) || try_stream(*source, reader, input);
      }
    }
    return false;
  }

  size_t prepare() override {
    divide_work();
    if (members_.size() == 1) members_[0].band = band_when_alone();
    ScratchLayout layout;
    for (Member& member : members_) {
      member.scratch_offset = layout.add_bytes(member.stage->prepare(member.band, member.sources[0] != kNoStage));
      member.ring_offset = layout.add(checked_product(member.ring_rows, member.info().out.width, member.pixel_stride));
    }
    worker_bytes_ = layout.bytes();
    return checked_product(worker_bytes_, is_parallel_ ? threads_ : 1);
  }

  void run(const StepContext& context) const override {
    const size_t tasks = images_ * slices_ * shares_;
    if (tasks == 1) return run_task({context, 0, {}, context.scratch, height_}, 0);
    const size_t multiple = root().info().row_multiple;
    const Workers serial;
    (is_parallel_ ? context.workers : serial).for_each(tasks, [&](size_t task, int worker) {
      const Range units = Share{task / shares_ % slices_, slices_}.of(ceil_div(height_, multiple));
      run_task({context, task / shares_ / slices_, Share{task % shares_, shares_},
                context.scratch + static_cast<size_t>(worker) * worker_bytes_, std::min(height_, units.end * multiple)},
               units.begin * multiple);
    });
  }

 private:
  struct Member {
    explicit Member(std::unique_ptr<Stage> own) : stage(std::move(own)) {
      sources.fill(kNoStage);
      // Enough that the cost of a call does not show.
      constexpr size_t kLeastFloats = 4096;
      const ImageShape& out = info().out;
      const size_t rows = std::max(ceil_div(info().least_pixels, out.width), ceil_div(kLeastFloats, out.row_floats()));
      band = round_up(std::min(rows, out.height), info().row_multiple);
    }
    const StageInfo& info() const { return stage->info(); }

    std::unique_ptr<Stage> stage;
    std::array<size_t, kMaxStageInputs> sources{};  // The members that stream its inputs.
    size_t band = 1;                                // It runs on rows between two multiples of this.
    size_t ring_rows = 0;
    size_t pixel_stride = 0;
    size_t ring_offset = 0;
    size_t scratch_offset = 0;
  };

  struct Task {
    const StepContext& context;
    size_t image;
    Share share;
    std::byte* scratch;
    size_t end_row;
  };

  // For each member, the rows before this one are done.
  using Progress = std::array<size_t, kMaxStages>;

  // Readers come before their sources.
  const Member& root() const { return members_[0]; }

  bool try_fold_scaling(const Pipeline& source, size_t reader) {
    if (source.members_.size() > 1) return false;
    const std::optional<ChannelScaling> scaling = source.root().stage->as_channel_scaling();
    return scaling && members_[reader].stage->take_channel_scaling(*scaling);
  }

  bool try_stream(Pipeline& source, size_t reader, size_t input) {
    const auto cache = static_cast<double>(l2_cache_bytes());
    const StageInfo& made = source.root().info();
    const auto image_bytes = static_cast<double>(bytes_of(made.out.image_floats()));
    if (image_bytes < 0.35 * cache) return false;  // It stays in the cache anyway.
    if (members_.size() + source.members_.size() > kMaxStages) return false;

    // Whole vectors keep every pixel aligned.
    const size_t lanes = gemm_kernels().lanes;
    const bool is_dense =
        made.needs_dense_output || members_[reader].info().needs_dense_input || made.out.channels <= lanes / 2;
    const size_t pixel_stride = is_dense ? made.out.channels : round_up(made.out.channels, lanes);
    const size_t ring_rows = ring_rows_for(members_[reader], source.root().band);
    const double ring_bytes =
        static_cast<double>(bytes_of(pixel_stride * made.out.width)) * static_cast<double>(ring_rows);
    // Rings that spill a little still beat an image that is many times the size of the cache.
    const double budget = std::clamp(image_bytes / 4, 0.8 * cache, 2 * cache);
    if (resident_bytes() + source.resident_bytes() + ring_bytes > budget) return false;

    const size_t first = members_.size();
    for (Member& member : source.members_) {
      for (size_t& index : member.sources) index += index == kNoStage ? 0 : first;
      members_.push_back(std::move(member));
    }
    members_[reader].sources[input] = first;
    members_[first].ring_rows = ring_rows;
    members_[first].pixel_stride = pixel_stride;
    if (divides_well()) return true;

    members_[reader].sources[input] = kNoStage;
    members_[first].ring_rows = 0;
    for (size_t index = 0; index < source.members_.size(); ++index) {
      source.members_[index] = std::move(members_[first + index]);
      for (size_t& other : source.members_[index].sources) other -= other == kNoStage ? 0 : first;
    }
    members_.erase(members_.begin() + static_cast<ptrdiff_t>(first), members_.end());
    return false;
  }

  // Room for what one band of the reader needs, wherever that starts within a band of the source.
  static size_t ring_rows_for(const Member& reader, size_t source_band) {
    const size_t height = reader.info().out.height;
    size_t tallest = 1;
    for (size_t row = 0; row < height; row += reader.band) {
      const Range rows = reader.stage->input_rows({row, std::min(height, row + reader.band)});
      tallest = std::max(tallest, round_up(rows.end, source_band) - rows.begin);
    }
    return round_up(tallest, source_band);
  }

  // What has to stay in the cache from one band to the next.
  double resident_bytes() const {
    double bytes = 0;
    for (const Member& member : members_) {
      bytes += static_cast<double>(member.info().weight_bytes +
                                   bytes_of(member.ring_rows * member.info().out.width * member.pixel_stride));
    }
    return bytes;
  }

  // Whether every thread can have a slice, without much of the rows where slices meet being computed twice.
  bool divides_well() const {
    const ImageShape& out = root().info().out;
    const size_t slices = ceil_div(static_cast<size_t>(threads_), out.images);
    if (slices == 1) return true;
    if (out.height < slices * root().band) return false;
    std::array<Range, kMaxStages> rows{};
    rows[0].begin = (out.height - out.height / slices) / 2;
    rows[0].end = rows[0].begin + out.height / slices;
    double needed = 0;
    for (size_t index = 0; index < members_.size(); ++index) {
      const Member& member = members_[index];
      needed +=
          member.info().flops * static_cast<double>(rows[index].size()) / static_cast<double>(member.info().out.height);
      for (const size_t source : member.sources) {
        if (source != kNoStage) rows[source] = member.stage->input_rows(rows[index]);
      }
    }
    return needed * static_cast<double>(slices) <= flops() * 1.1;
  }

  size_t input_image_floats() const {
    size_t floats = 0;
    for (const StageInput& input : root().info().inputs) floats += input.shape.image_floats();
    return floats;
  }

  void divide_work() {
    const StageInfo& info = root().info();
    const bool is_alone = members_.size() == 1;
    // A batch as one tall image passes over the weights fewer times.
    const bool merges_images = is_alone && info.treats_images_alike;
    images_ = merges_images ? 1 : info.out.images;
    height_ = merges_images ? info.out.images * info.out.height : info.out.height;

    const double moved =
        static_cast<double>(info.out.images) * static_cast<double>(input_image_floats() + info.out.image_floats());
    const size_t threads = useful_threads(flops() + (moved + resident_bytes() / sizeof(float)) * kMoveCost, threads_);
    is_parallel_ = threads > 1;
    if (images_ % threads == 0 || images_ >= 8 * threads) return;
    const size_t parts = threads / std::gcd(threads, images_);
    // Threads that split the rows each read all the weights; threads that split the channels, all the input.
    if (is_alone && info.weight_bytes > bytes_of(input_image_floats())) {
      shares_ = info.max_shares >= 4 * parts ? parts : std::gcd(parts, info.max_shares);
    }
    slices_ = std::min(parts / shares_, ceil_div(height_, info.row_multiple));
    if (is_alone && slices_ * shares_ < parts) shares_ = std::min(info.max_shares, parts / slices_);
  }

  size_t band_when_alone() const {
    const StageInfo& info = root().info();
    const size_t cache = l2_cache_bytes();
    // Weights that do not stay in cache are fetched again for each band, so those get taller ones.
    const size_t budget = info.weight_bytes > cache / 2 ? 4 * cache : cache / 4;
    const size_t row_bytes = bytes_of(input_image_floats() / info.out.height + info.out.row_floats());
    const size_t slice = ceil_div(height_, slices_);
    const size_t tallest = std::max(root().band, budget / row_bytes);
    return round_up(ceil_div(slice, ceil_div(slice, tallest)), info.row_multiple);
  }

  void run_task(const Task& task, size_t first_row) const {
    Progress progress;
    for (size_t index = 0; index < members_.size(); ++index) {
      progress[index] = 0;
      members_[index].stage->begin_image(task.context, task.image, task.scratch + members_[index].scratch_offset);
    }
    produce(task, progress, 0, {first_row, task.end_row});
  }

  ImageView output_of(const Task& task, const Member& member) const {
    const StageInfo& info = member.info();
    if (member.ring_rows == 0) return ImageView::of(task.context.data(info.output), info.out, task.image);
    return {floats_at(task.scratch, member.ring_offset), member.pixel_stride, member.pixel_stride * info.out.width,
            member.ring_rows};
  }

  // Runs a member until its output holds `wanted`.
  void produce(const Task& task, Progress& progress, size_t index, Range wanted) const {
    const Member& member = members_[index];
    const StageInfo& info = member.info();
    std::array<ImageView, kMaxStageInputs> inputs;
    for (size_t input = 0; input < info.inputs.size(); ++input) {
      const StageInput& read = info.inputs[input];
      const size_t source = member.sources[input];
      inputs[input] = source != kNoStage ? output_of(task, members_[source])
                                         : ImageView::of(task.context.data(read.value), read.shape, task.image);
    }
    StageCall call{task.context,
                   task.image,
                   {},
                   task.share,
                   inputs.data(),
                   output_of(task, member),
                   task.scratch + member.scratch_offset};

    size_t& done = progress[index];
    if (done < wanted.begin) done = wanted.begin - wanted.begin % info.row_multiple;
    while (done < wanted.end && !task.context.workers.cancelled()) {
      const size_t band_end = members_.size() == 1 ? done + member.band : done + member.band - done % member.band;
      call.rows = {done, std::min(band_end, index == 0 ? task.end_row : info.out.height)};
      for (size_t input = 0; input < info.inputs.size(); ++input) {
        if (member.sources[input] == kNoStage) continue;
        const size_t ring = inputs[input].ring_rows;
        if (info.is_pointwise) call.rows.end = std::min(call.rows.end, done + ring - done % ring);
        const Range needed = member.stage->input_rows(call.rows);
        if (needed.size() > 0 && needed.end > progress[member.sources[input]])
          produce(task, progress, member.sources[input], needed);
      }
      member.stage->run(call);
      done = call.rows.end;
    }
  }

  std::vector<Member> members_;
  int threads_;
  bool is_parallel_ = false;
  size_t images_ = 1;
  size_t height_ = 1;
  size_t slices_ = 1;
  size_t shares_ = 1;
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
