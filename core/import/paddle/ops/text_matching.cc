// Operators that compare pairs of texts. A pair's maps are [channels, rows, columns], flattened into one sequence.
#include <cmath>

#include "core/graph/ops/linear.h"
#include "core/graph/ops/numeric.h"
#include "core/graph/ops/search.h"
#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

// The maps of all pairs, padded to one size.
class Maps {
 public:
  Maps(Term heights, Term widths, int64_t channels) : offsets_(offsets_of(heights * widths * channels)) {
    const auto places = [](Term sizes) { return count_to(larger(sizes.reduce(op::ReduceKind::kMax, {}, true), 1)); };
    const Term rows = places(heights).unsqueeze({1});
    const Term columns = places(widths);
    heights = heights.reshape({-1, 1, 1, 1});
    widths = widths.reshape({-1, 1, 1, 1});
    const Term planes = count_to(heights.ints({channels})).reshape({-1, 1, 1});
    const Term all = firsts_of(offsets_).reshape({-1, 1, 1, 1}) + (planes * heights + rows) * widths + columns;
    positions_ = where(less(rows, heights).binary(op::BinaryKind::kAnd, less(columns, widths)), all, -1);
  }

  Term is_inside() const { return at_most(0, positions_); }
  Term pad(Term flat) const { return lookup(flat.flat(), positions_); }
  Sequences unpad(Term padded) const {
    return {lookup(padded.reshape({-1, 1}), positions_of(is_inside())), {offsets_}};
  }

 private:
  Term offsets_;
  Term positions_;  // [pairs, channels, rows, columns]: where each element is in the flat form, or -1.
};

Term lengths_in(Call& call, std::string_view slot) { return lengths_of(call.sequences(slot).levels[0]); }
Term padded(Term rows, Term offsets) { return pad_sequences(rows, offsets, larger(longest_of(offsets), 1), 0); }

// [sequences, length, width], for sequences that are all as long.
Term aligned(const Sequences& x) { return x.rows.reshape(x.rows.ints({x.count(), -1, x.rows.size(1)})); }
Term even_offsets(Term batch) { return count_to(batch.size(0) + 1) * batch.size(1); }
Term rows_of(Term batch) { return batch.reshape(batch.ints({-1, batch.size(2)})); }

void match_matrix(Call& call) {
  const Sequences x = call.sequences("X");
  const Sequences y = call.sequences("Y");
  const int64_t channels = call.integer("dim_t", 1);
  const Term mapped = matmul(x.rows, call.term("W").reshape({0, -1})).reshape({0, channels, -1});
  const Term products =
      matmul(padded(mapped, x.levels[0]).transpose({0, 2, 1, 3}), padded(y.rows, y.levels[0]).unsqueeze({1}), true);
  call.set_sequences("Out", Maps(lengths_in(call, "X"), lengths_in(call, "Y"), channels).unpad(products));
}

void convolution(Call& call) {
  const int64_t inputs = call.integer("InputChannel", 1);
  const int64_t outputs = call.integer("OutputChannel", 1);
  op::Window window = op::Window::dense({call.integer("KernelH", 1), call.integer("KernelW", 1)});
  window.strides = {call.integer("StrideH", 1), call.integer("StrideW", 1)};
  op::check(window, 2);
  window.pads_begin = {window.kernel[0] / 2, window.kernel[1] / 2};
  window.pads_end = {(window.kernel[0] - 1) / 2, (window.kernel[1] - 1) / 2};
  const Term heights = lengths_in(call, "ROW");
  const Term widths = lengths_in(call, "COLUMN");
  const Term filter = call.term("W").reshape({outputs, inputs, window.kernel[0], window.kernel[1]});
  const Term y = Maps(heights, widths, inputs).pad(call.term("X")).channels_last(4).apply(op::Conv{window}, {filter});
  const auto strided = [&](Term sizes, int axis) {
    return (sizes + (window.strides[axis] - 1)) / window.strides[axis];
  };
  call.set_sequences("Out", Maps(strided(heights, 0), strided(widths, 1), outputs).unpad(y.channels_first(4)));
}

// For each row and each k, the sum of its k largest elements over k.
void top_averages(Call& call) {
  const std::vector<int64_t> counts = call.integers("topks");
  Call::require(!counts.empty() && std::ranges::min(counts) > 0, "its topks must be positive");
  const Term heights = lengths_in(call, "ROW");
  const Maps maps(heights, lengths_in(call, "COLUMN"), call.integer("channel_num", 1));
  const Term x = where(maps.is_inside(), maps.pad(call.term("X")), -INFINITY);
  const Term most = smaller(x.size(3), std::ranges::max(counts));
  const Term best = x.apply(op::TopK{}, {most}, 2)[0];
  const Term sums = where(equal(best, -INFINITY), 0, best).apply(op::Cumulative{}, {x.ints({3})});
  const Term averages = sums.gather(smaller(x.ints(counts), most) - 1, 3) / x.ints(counts).cast(x.dtype());
  call.set_sequences("Out", unpad_sequences(averages.transpose({0, 2, 1, 3}).reshape({0, 0, -1}), heights));
}

// Masks the columns that stand for the padding at the end of each of Y's sequences.
void padding_mask(Call& call) {
  const Term x = aligned(call.sequences("X"));
  const Term ids = aligned(call.sequences("Y")).squeeze({2}).cast(DType::kInt32);
  const Term columns = count_to(ids.size(1));
  const Term lengths =
      where(equal(ids, call.integer("pad_id", 0)), 0, columns + 1).reduce(op::ReduceKind::kMax, x.ints({1}), false);
  const Term own = lookup(lengths, count_to(x.size(0)) % ids.size(0)).reshape({-1, 1, 1});
  call.set_output("Out", rows_of(where(less(columns, own), x, call.real("mask", 0))));
  call.set_optional("pad_begin", lengths.cast(DType::kInt32));
}

void dense(Call& call) {
  call.ignore({"out_size"});
  const Term y = matmul(call.term("X"), call.term("W"), true);
  const Term bias = call.optional_term("b");
  call.set_output("Out", call.flag("has_bias", true) && bias ? y + bias.flat() : y);
}

void pad_group(Call& call) {
  const Sequences x = call.sequences("X");
  const Term offsets = x.levels[0];
  const Term zeros = x.rows.scalar(0).expand(offsets.ints({x.rows.size(0), 1}));
  const Term batch = pad_sequences(x.rows, offsets, longest_of(offsets), 0);
  const Term marks = pad_sequences(zeros, offsets, batch.size(1), call.real("pad_id", 0));
  call.set_sequences("Out_emb_padding", {rows_of(batch), {even_offsets(batch)}});
  call.set_sequences("Out_new", {zeros, {offsets}});
  call.set_sequences("Out_padding", {rows_of(marks), {even_offsets(batch)}});
}

void remove_padding(Call& call) {
  const Sequences x = call.sequences("Pad");
  const Term lengths = lengths_in(call, "Src");
  const Term starts = x.levels[0].slice(0, 0, lengths.size(0));
  call.set_sequences("Out", cut_sequences(x.rows, starts, starts + lengths));
}

void row_softmax(Call& call) {
  call.ignore({"alg"});
  call.set_output("Out", call.term("X").apply(op::Softmax{1}));
}

void aligned_product(Call& call) {
  const op::MatMul product{call.flag("transpose_X"), call.flag("transpose_Y")};
  const Term y = aligned(call.sequences("X")).apply(product, {aligned(call.sequences("Y"))}) * call.real("alpha", 1);
  call.set_sequences("Out", {rows_of(y), {even_offsets(y)}});
}

constexpr Conversion kConversions[] = {
    {"match_matrix_tensor", match_matrix},
    {"var_conv_2d", convolution},
    {"sequence_topk_avg_pooling", top_averages},
    {"attention_padding_mask", padding_mask},
    {"search_attention_padding_mask", padding_mask},
    {"search_fc", dense},
    {"search_seq_fc", dense},
    {"search_group_padding", pad_group},
    {"search_seq_depadding", remove_padding},
    {"search_seq_softmax", row_softmax},
    {"search_aligned_mat_mul", aligned_product},
};

}  // namespace

std::span<const Conversion> text_matching_conversions() { return kConversions; }

}  // namespace oarlock::paddle
