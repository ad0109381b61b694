// Operators on sequences of different lengths.
#include <array>

#include "core/import/paddle/conversions.h"

namespace oarlock::paddle {
namespace {

using op::SegmentKind;

Term pool_one(const Sequences& x, std::string_view kind, double fill) {
  constexpr std::pair<std::string_view, SegmentKind> kKinds[] = {
      {"AVERAGE", SegmentKind::kMean}, {"SUM", SegmentKind::kSum},     {"SQRT", SegmentKind::kRootMean},
      {"MAX", SegmentKind::kMax},      {"FIRST", SegmentKind::kFirst}, {"LAST", SegmentKind::kLast}};
  for (const auto& [name, segment] : kKinds) {
    if (name != kind) continue;
    const Term y = reduce_sequences(segment, x.rows, x.levels.back());
    return fill == 0 ? y : where(equal(lengths_of(x.levels.back()), 0).along(y, 0), fill, y);
  }
  Call::unsupported("the pooling type ", quote(kind));
}

void pool(Call& call) {
  Sequences x = call.sequences("X");
  x.rows = pool_one(x, call.text("pooltype", "AVERAGE"), call.real("pad_value", 0));
  x.levels.pop_back();
  call.set_sequences("Out", x);
}

void pool_and_join(Call& call) {
  const std::vector<std::string> kinds = call.texts("pooltype");
  const std::vector<Sequences> inputs = call.all_sequences("X");
  Call::require(kinds.size() == inputs.size(), "it needs a pooling type for each input");
  Terms pooled;
  for (size_t i = 0; i < inputs.size(); ++i) pooled.push_back(pool_one(inputs[i], kinds[i], 0));
  call.set_sequences("Out", {join(pooled, 1)});
}

void convolution(Call& call) {
  if (call.integer("contextStride", 1) != 1) Call::unsupported("a stride");
  const Sequences x = call.sequences("X");
  const Term filter = call.term("Filter");
  const Term padding = call.optional_term("PaddingData");
  const Term windows = context_rows(x.rows, x.levels.back(), call.integer("contextStart", 0),
                                    call.integer("contextLength", 1), call.flag("paddingTrainable") ? padding : Term());
  call.set_output("Out", matmul(windows.reshape(filter.ints({x.rows.size(0), filter.size(0)})), filter));
}

void concatenate(Call& call) {
  const std::vector<Sequences> parts = call.all_sequences("X");
  for (const Sequences& part : parts) {
    if (part.levels.size() > 1) Call::unsupported("nested sequences");
  }
  call.set_sequences("Out", concatenate_sequences(parts));
}

// Repeats each item of X as often as Y's sequence of that number is long.
void expand(Call& call) {
  const Terms levels = call.sequences("Y").levels;
  const Term offsets =
      levels[static_cast<size_t>(normalize_axis(call.integer("ref_level", -1), static_cast<int>(levels.size())))];
  const Sequences x = call.sequences("X", 0);
  const Term sized = checked(offsets, equal(x.count() + 1, offsets.size(0)), "it needs one item for each sequence");
  call.set_sequences("Out", x.select(sized.apply(op::SegmentIds{}, {offsets.slice(0, -1, INT64_MAX)})));
}

void expand_as(Call& call) {
  const Sequences like = call.sequences("Y");
  call.set_sequences("Out", {spread_rows(call.term("X"), like.rows, like.levels.back()), like.levels});
}

void reshape(Call& call) {
  Sequences x = call.sequences("X");
  const int64_t width = call.integer("new_dim", 0);
  Call::require(width > 0, "its new_dim must be positive");
  const Term elements = x.levels.back() * x.rows.size(1);
  x.levels.back() = checked(elements / width, equal(elements % width, 0), "a sequence does not fill whole rows");
  x.rows = x.rows.reshape({-1, width});
  call.set_sequences("Out", x);
}

void reverse(Call& call) {
  const Sequences x = call.sequences("X");
  const Term offsets = x.levels.back();
  const Term mirrors = lookup(firsts_of(offsets) + ends_of(offsets) - 1, sequence_ids(x.rows, offsets));
  call.set_output("Y", lookup(x.rows, mirrors - count_to(x.rows.size(0))));
}

void softmax(Call& call) {
  call.ignore({"data_format"});
  const Sequences x = call.sequences("X");
  call.set_output("Out", softmax_sequences(x.rows, x.levels.back()));
}

void pad(Call& call) {
  const Sequences x = call.sequences("X");
  const Term lengths = lengths_of(x.row_offsets(0));
  const int64_t given = call.integer("padded_length", -1);
  const Term width =
      given < 0 ? longest_of(x.row_offsets(0))
                : checked(lengths.ints({given}), at_most(lengths, given), "a sequence is longer than padded_length");
  const Term padded = pad_sequences(x.rows, x.row_offsets(0), width, 0);
  const Term is_inside = less(count_to(width), lengths.unsqueeze({1})).unsqueeze(axis_range(2, padded.rank()));
  call.set_sequences("Out", {where(is_inside, padded, call.term("PadValue"))});
  call.set_optional("Length", lengths);
}

void unpad(Call& call) {
  Sequences y = unpad_sequences(call.term("X"), call.term("Length"));
  if (y.rows.rank() == 1) y.rows = y.rows.unsqueeze({1});
  call.set_sequences("Out", y);
}

void slice_each(Call& call) {
  const Sequences x = call.sequences("X");
  const Term skipped = call.term("Offset").flat();
  const Term starts = firsts_of(x.levels.back()) + checked(skipped, at_most(0, skipped), "an offset is negative");
  const Term ends = starts + call.term("Length").flat();
  const Term is_inside = at_most(ends, ends_of(x.levels.back()));
  call.set_sequences("Out",
                     cut_sequences(x.rows, starts, checked(ends, is_inside, "a slice passes its sequence's end")));
}

void mask(Call& call) {
  const Term lengths = call.term("X").cast(DType::kInt64);
  Term width = call.wrap(call.scalar("maxlen", "MaxLenTensor", -1, DType::kInt64));
  if (width.number().value_or(0) < 0) width = lengths.reduce(op::ReduceKind::kMax, {}, false);
  call.set_sequences("Y",
                     {less(count_to(width), lengths.unsqueeze({-1})).cast(call.dtype("out_dtype", DType::kInt64))});
}

// Where Y's sequence is the shorter, the rest of X's stays as it is.
void arithmetic(Call& call) {
  constexpr std::array kKinds = {op::BinaryKind::kAdd, op::BinaryKind::kSub, op::BinaryKind::kMul};
  const int64_t kind = call.integer("op_type", 1) - 1;
  if (kind < 0 || kind >= std::ssize(kKinds)) Call::unsupported("op_type ", kind + 1);
  const Sequences x = call.sequences("X");
  const Sequences y = call.sequences("Y");
  const Term ids = sequence_ids(x.rows, x.levels[0]);
  const Term partners = count_to(x.rows.size(0)) + lookup(y.levels[0] - x.levels[0], ids);
  const Term has_partner = less(partners, lookup(ends_of(y.levels[0]), ids));
  const Term combined =
      x.rows.binary(kKinds[static_cast<size_t>(kind)], lookup(y.rows, where(has_partner, partners, -1)));
  call.set_output("Out", where(has_partner.along(x.rows, 0), combined, x.rows));
}

void reset_offsets(Call& call) {
  Sequences x = call.sequences("X", 0);
  if (!call.flag("append")) x.levels.clear();
  const Term listed = x.rows.ints(call.integers("target_lod"));
  const Sequences source = call.has_input("Y") ? call.sequences("Y", 0) : Sequences{listed};
  if (source.levels.empty()) {
    x.levels.push_back(checked_offsets(source.rows.cast(DType::kInt64).flat(), x.rows.size(0), "the new offsets"));
  } else {
    x.levels = source.levels;
  }
  call.set_sequences("Out", x);
}

constexpr Conversion kConversions[] = {
    {"sequence_pool", pool},
    {"sequence_pool_concat", pool_and_join},
    {"sequence_conv", convolution},
    {"sequence_concat", concatenate},
    {"sequence_expand", expand},
    {"sequence_expand_as", expand_as},
    {"sequence_reshape", reshape},
    {"sequence_reverse", reverse},
    {"sequence_softmax", softmax},
    {"sequence_pad", pad},
    {"sequence_unpad", unpad},
    {"sequence_mask", mask},
    {"sequence_slice", slice_each},
    {"sequence_arithmetic", arithmetic},
    {"search_seq_arithmetic", arithmetic},
    {"lod_reset", reset_offsets},
};

}  // namespace

std::span<const Conversion> sequence_conversions() { return kConversions; }

}  // namespace oarlock::paddle
