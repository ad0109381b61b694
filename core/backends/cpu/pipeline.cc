#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/backends/cpu/kernels/gemm.h"
#include "core/backends/cpu/stage.h"

namespace oarlock::cpu {
namespace {

constexpr size_t kMaxStages = 24;
constexpr size_t kLeastPixels = 96;
constexpr size_t kNoStage = SIZE_MAX;

size_t bytes_of(size_t floats) { return floats * sizeof(float); }

Range hull(Range a, Range b) {
  if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

// Stages that feed one another. The root writes the step's output; each other stage writes a ring of rows, and is run
// by a reader whenever that lacks some. Threads take different images, slices of one, or shares of the channels.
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

  bool absorb(Step& producer, ValueId link, size_t reads) override {
    auto* source = dynamic_cast<Pipeline*>(&producer);
    if (source == nullptr) return false;
    const StageInfo& made = source->root().info();
    if (reads == 1 && try_fold_scaling(*source, link)) return true;
    // A tensor this small stays in the cache anyway. A batch of tiny images is quicker as one tall image.
    const size_t floats = made.out.height * made.out.width < kLeastPixels ? made.out.image_floats() : made.out.floats();
    if (static_cast<double>(bytes_of(floats)) < 0.35 * static_cast<double>(l2_cache_bytes())) return false;
    const Reads readers = streamable_reads(link, made.out);
    return readers.size() == reads && try_stream(*source, readers);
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
    if (tasks == 1 && members_.size() == 1 && root().band >= height_) return run_whole(context);
    if (tasks == 1) return run_task({context, 0, {}, context.scratch, {0, height_}, {0, root().info().out.width}});
    const Workers serial;
    (is_parallel_ ? context.workers : serial).for_each(tasks, [&](size_t task, int worker) {
      const Share slice{task / shares_ % slices_, slices_};
      const size_t multiple = root().info().row_multiple;
      const Range units = (slices_columns_ ? Share{} : slice).of(ceil_div(height_, multiple));
      run_task({context,
                task / shares_ / slices_,
                Share{task % shares_, shares_},
                context.scratch + static_cast<size_t>(worker) * worker_bytes_,
                {units.begin * multiple, std::min(height_, units.end * multiple)},
                (slices_columns_ ? slice : Share{}).of(root().info().out.width)});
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
    bool is_aligned(size_t input) const { return info().is_pointwise || info().inputs[input].is_aligned; }
    Range rows_read(size_t input, Range rows) const { return is_aligned(input) ? rows : stage->input_rows(rows); }
    // The rows that it may compute when asked for these.
    Range rounded(Range rows) const {
      return {rows.begin - rows.begin % info().row_multiple, std::min(info().out.height, round_up(rows.end, band))};
    }

    std::unique_ptr<Stage> stage;
    std::array<size_t, kMaxStageInputs> sources{};  // The members that stream its inputs.
    size_t band = 1;                                // It runs on rows between two multiples of this.
    size_t gate = 0;                                // The nearest member that every path from the root passes.
    bool is_shared = false;                         // Whether it is read more than once.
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
    Range rows;
    Range columns;
  };

  struct Read {
    size_t member;
    size_t input;
  };

  using Reads = SmallVector<Read, 4>;

  // Some rows or columns of each member's output.
  using Spans = std::array<Range, kMaxStages>;
  enum class Axis : uint8_t { kRows, kBands, kColumns };

  struct Progress {
    std::array<size_t, kMaxStages> done;  // The rows before this one.
    Spans columns;
  };

  // Readers come before their sources.
  const Member& root() const { return members_[0]; }

  // From a span of member `first`, finds the spans that it needs of the members up to `last`.
  void spread(Spans& spans, size_t first, size_t last, Axis axis) const {
    std::fill(&spans[first] + 1, &spans[last] + 1, Range{});
    for (size_t index = first; index < last; ++index) {
      const Member& member = members_[index];
      for (size_t input = 0; spans[index].size() > 0 && input < member.info().inputs.size(); ++input) {
        const size_t source = member.sources[input];
        if (source > last) continue;
        const Range needed = axis == Axis::kColumns && !member.is_aligned(input)
                                 ? member.stage->input_columns(spans[index])
                                 : member.rows_read(input, spans[index]);
        if (needed.size() == 0) continue;
        spans[source] = hull(spans[source], axis == Axis::kBands ? members_[source].rounded(needed) : needed);
      }
    }
  }

  Reads streamable_reads(ValueId link, const ImageShape& shape) const {
    Reads reads;
    for (size_t member = 0; member < members_.size(); ++member) {
      const auto& inputs = members_[member].info().inputs;
      for (size_t input = 0; input < inputs.size(); ++input) {
        if (inputs[input].value == link && inputs[input].can_stream && inputs[input].shape == shape) {
          reads.push_back({member, input});
        }
      }
    }
    return reads;
  }

  bool try_fold_scaling(const Pipeline& source, ValueId link) {
    const std::optional<ChannelScaling> scaling = source.root().stage->as_channel_scaling();
    if (!scaling || source.members_.size() > 1) return false;
    const Reads reads = streamable_reads(link, source.root().info().out);
    return !reads.empty() && reads[0].input == 0 && members_[reads[0].member].stage->take_channel_scaling(*scaling);
  }

  bool try_stream(Pipeline& source, std::span<const Read> reads) {
    if (members_.size() + source.members_.size() > kMaxStages) return false;
    const StageInfo& made = source.root().info();
    // Whole vectors keep every pixel aligned.
    const size_t lanes = gemm_kernels().lanes;
    bool is_dense = made.needs_dense_output || made.out.channels <= lanes / 2;
    size_t gate = reads[0].member;
    for (const Read& read : reads) {
      is_dense |= members_[read.member].info().needs_dense_input;
      for (size_t other = read.member; other != gate;) {
        size_t& later = other > gate ? other : gate;
        later = members_[later].gate;
      }
    }
    const size_t pixel_stride = is_dense ? made.out.channels : round_up(made.out.channels, lanes);
    const size_t ring_rows = ring_rows_for(reads, gate, source.root().band);
    const double ring_bytes =
        static_cast<double>(bytes_of(pixel_stride * made.out.width)) * static_cast<double>(ring_rows);
    // Rings that spill a little still beat an image that is many times the size of the cache.
    const auto cache = static_cast<double>(l2_cache_bytes());
    const double budget =
        std::clamp(static_cast<double>(bytes_of(made.out.image_floats())) / 4, 0.8 * cache, 2 * cache);
    if (resident_bytes() + source.resident_bytes() + ring_bytes > budget) return false;

    const size_t first = members_.size();
    move_members(source.members_, 0, members_);
    for (const Read& read : reads) members_[read.member].sources[read.input] = first;
    if (!divides_well()) {
      for (const Read& read : reads) members_[read.member].sources[read.input] = kNoStage;
      move_members(members_, first, source.members_);
      return false;
    }
    members_[first].gate = gate;
    members_[first].is_shared = reads.size() > 1;
    members_[first].ring_rows = ring_rows;
    members_[first].pixel_stride = pixel_stride;
    return true;
  }

  // Moves the members from `first` on to the end of another list.
  static void move_members(std::vector<Member>& from, size_t first, std::vector<Member>& to) {
    const size_t shift = to.size() - first;  // It may wrap around.
    for (size_t index = first; index < from.size(); ++index) {
      Member& member = to.emplace_back(std::move(from[index]));
      member.gate += shift;
      for (size_t& source : member.sources) source += source == kNoStage ? 0 : shift;
    }
    from.erase(from.begin() + static_cast<ptrdiff_t>(first), from.end());
  }

  // Room for all that the readers need during one band of their gate, wherever that starts within a band of the source.
  size_t ring_rows_for(std::span<const Read> reads, size_t gate, size_t source_band) const {
    size_t tallest = 1;
    Spans rows;
    for (size_t row = 0; row < members_[gate].info().out.height; row += members_[gate].band) {
      rows[gate] = members_[gate].rounded({row, row + 1});
      spread(rows, gate, reads.back().member, Axis::kBands);
      Range needed;
      for (const auto [member, input] : reads) {
        if (rows[member].size() > 0) needed = hull(needed, members_[member].rows_read(input, rows[member]));
      }
      tallest = std::max(tallest, round_up(needed.end, source_band) - needed.begin);
    }
    // A call is cut where an aligned input wraps.
    size_t multiple = source_band;
    for (const auto [member, input] : reads) {
      if (members_[member].is_aligned(input)) multiple = std::lcm(multiple, members_[member].info().row_multiple);
    }
    return round_up(tallest, multiple);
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

  bool should_slice_columns(size_t slices) const {
    return root().info().out.is_sliced_by_columns(slices) && std::ranges::all_of(members_, [](const Member& member) {
             return member.info().is_pointwise || member.info().can_slice_columns;
           });
  }

  // Whether every thread can have a slice, without much of the pixels where slices meet being computed twice.
  bool divides_well() const {
    const size_t slices = ceil_div(static_cast<size_t>(threads_), root().info().out.images);
    if (slices == 1) return true;
    const bool by_columns = should_slice_columns(slices);
    const auto length = [&](const Member& member) {
      return by_columns ? member.info().out.width : member.info().out.height;
    };
    if (length(root()) < slices * (by_columns ? 1 : root().band)) return false;
    Spans spans;
    spans[0].begin = (length(root()) - length(root()) / slices) / 2;
    spans[0].end = spans[0].begin + length(root()) / slices;
    spread(spans, 0, members_.size() - 1, by_columns ? Axis::kColumns : Axis::kRows);
    double needed = 0;
    for (size_t index = 0; index < members_.size(); ++index) {
      const Member& member = members_[index];
      needed += member.info().flops * static_cast<double>(spans[index].size()) / static_cast<double>(length(member));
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
    slices_columns_ = should_slice_columns(parts);
    slices_ = std::min(parts / shares_, slices_columns_ ? info.out.width : ceil_div(height_, info.row_multiple));
    slices_columns_ &= slices_ > 1;
    if (is_alone && slices_ * shares_ < parts) shares_ = std::min(info.max_shares, parts / slices_);
  }

  size_t band_when_alone() const {
    const StageInfo& info = root().info();
    const size_t cache = l2_cache_bytes();
    // Weights that do not stay in cache are fetched again for each band, so those get taller ones.
    const size_t budget = info.weight_bytes > cache / 2 ? 4 * cache : cache / 4;
    const size_t row_bytes = bytes_of(input_image_floats() / info.out.height + info.out.row_floats());
    const size_t slice = slices_columns_ ? height_ : ceil_div(height_, slices_);
    const size_t tallest = std::max(root().band, budget / row_bytes);
    return round_up(ceil_div(slice, ceil_div(slice, tallest)), info.row_multiple);
  }

  // One call of one stage. A tiny network would spend a sixth of its time in the general way.
  void run_whole(const StepContext& context) const {
    const StageInfo& info = root().info();
    std::array<ImageView, kMaxStageInputs> inputs;
    ImageView* view = inputs.data();
    for (const StageInput& read : info.inputs) *view++ = ImageView::of(context.data(read.value), read.shape, 0);
    root().stage->begin_image(context, 0, context.scratch);
    root().stage->run({context,
                       0,
                       {0, height_},
                       {0, info.out.width},
                       {},
                       inputs.data(),
                       ImageView::of(context.data(info.output), info.out, 0),
                       context.scratch});
  }

  void run_task(const Task& task) const {
    Progress progress;
    progress.columns[0] = task.columns;
    if (slices_columns_) spread(progress.columns, 0, members_.size() - 1, Axis::kColumns);
    for (size_t index = 0; index < members_.size(); ++index) {
      const Member& member = members_[index];
      if (!slices_columns_) progress.columns[index] = {0, member.info().out.width};
      progress.done[index] = member.info().out.height;
      member.stage->begin_image(task.context, task.image, task.scratch + member.scratch_offset);
    }
    // Each member starts at the first row that any of its readers needs.
    progress.done[0] = task.rows.begin;
    for (size_t index = 0; index + 1 < members_.size(); ++index) {
      const Member& member = members_[index];
      const size_t row = std::min(progress.done[index], member.info().out.height - 1);
      for (size_t input = 0; input < member.info().inputs.size(); ++input) {
        const size_t source = member.sources[input];
        if (source == kNoStage) continue;
        const size_t first = members_[source].rounded(member.rows_read(input, {row, row + 1})).begin;
        progress.done[source] = std::min(progress.done[source], first);
      }
    }
    produce(task, progress, 0, task.rows);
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
                   wanted,
                   progress.columns[index],
                   task.share,
                   inputs.data(),
                   output_of(task, member),
                   task.scratch + member.scratch_offset};

    size_t& done = progress.done[index];
    // Rows that one reader skips, another may still want.
    if (done < wanted.begin && !member.is_shared) done = member.rounded(wanted).begin;
    while (done < wanted.end && !task.context.workers.cancelled()) {
      const size_t band_end = members_.size() == 1 ? done + member.band : done + member.band - done % member.band;
      call.rows = {done, std::min(band_end, index == 0 ? task.rows.end : info.out.height)};
      if (info.is_pointwise && call.columns.size() < info.out.width) call.rows.end = done + 1;
      for (size_t input = 0; input < info.inputs.size(); ++input) {
        const size_t source = member.sources[input];
        if (source == kNoStage) continue;
        const size_t ring = inputs[input].ring_rows;
        if (member.is_aligned(input)) call.rows.end = std::min(call.rows.end, done + ring - done % ring);
        const Range needed = member.rows_read(input, call.rows);
        if (needed.size() > 0 && needed.end > progress.done[source]) produce(task, progress, source, needed);
      }
      if (call.columns.size() > 0) member.stage->run(call);
      done = call.rows.end;
    }
  }

  std::vector<Member> members_;
  int threads_;
  bool is_parallel_ = false;
  bool slices_columns_ = false;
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
