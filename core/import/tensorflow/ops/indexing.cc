// Operators that read, write or count at positions that are data.
#include "core/graph/ops/indexing.h"

#include <limits>

#include "core/graph/ops/movement.h"
#include "core/graph/ops/search.h"
#include "core/import/tensorflow/call.h"

namespace oarlock::tensorflow {
namespace {

using enum op::BinaryKind;
using op::ReduceKind;

Term wide(Call& call, size_t input) { return call.input(input).cast(DType::kInt64); }
// The positions of the true elements of a vector.
Term positions_of(Term mask) { return mask.flat().apply(op::NonZero{}).flat(); }

Term gather(Call& call) {
  call.ignore({"dtype"});
  const Term x = call.input(0);
  const Term indices = call.input(1);
  int64_t batch = call.integer("batch_dims");
  if (batch < 0) batch += indices.rank();
  const int64_t axis = call.input_count() > 2 ? call.constant_integer(2, "axis") : batch;
  if (batch == 0) return x.gather(indices, axis);
  const int along = normalize_axis(axis, x.rank());
  require(batch > 0 && batch <= along, "batch_dims goes past the axis");
  const Term rows =
      x.move_axis(along, batch)
          .apply(op::GatherNd{batch}, {indices.reshape(x.ints({indices.sizes(0, batch), indices.count(batch), 1}))});
  return rows.move_axis(batch, along).reshape(x.ints({x.sizes(0, along), indices.sizes(batch), x.sizes(along + 1)}));
}

Term one_hot(Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const Term indices = wide(call, 0).unsqueeze({axis});
  return where(equal(indices, count_to(wide(call, 1)).along(indices, axis)), call.input(2), call.input(3));
}

Term reverse_sequence(Call& call) {
  const Term x = call.input(0);
  const int64_t axis = call.integer("seq_dim");
  const Term steps = count_to(x.size(axis)).along(x, axis);
  const Term lengths = wide(call, 1).along(x, call.integer("batch_dim"));
  return x.apply(op::GatherElements{axis}, {where(less(steps, lengths), lengths - 1 - steps, steps).expand(x.shape())});
}

Term scatter(Term x, Term indices, Term updates, std::optional<op::BinaryKind> combine) {
  if (combine == kSub) return x.apply(op::ScatterNd{kAdd}, {indices, 0 - updates});
  if (combine == kDiv) return x / filled(x, 1, x.shape()).apply(op::ScatterNd{kMul}, {indices, updates});
  return x.apply(op::ScatterNd{combine}, {indices, updates});
}

// Each index picks a whole row, and the updates broadcast.
Term scatter_rows(Term x, Term indices, Term updates, std::optional<op::BinaryKind> combine) {
  return scatter(x, indices.unsqueeze({-1}), updates.expand(x.ints({indices.shape(), x.sizes(1)})), combine);
}

// The operators whose names start with Scatter change a variable, so they get here only once that has been frozen.
Term update(Call& call) {
  support(call.choice("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) < 3, "ignoring bad indices");
  const std::string_view name = call.node().op;
  std::optional<op::BinaryKind> combine;
  for (const auto& [ending, kind] :
       {std::pair{"Add", kAdd}, {"Sub", kSub}, {"Mul", kMul}, {"Div", kDiv}, {"Max", kMax}, {"Min", kMin}}) {
    if (name.ends_with(ending)) combine = kind;
  }
  if (name == "ScatterNd") return scatter(filled(call.input(1), 0, call.input(2)), call.input(0), call.input(1), kAdd);
  const bool has_coordinates = name.starts_with("Tensor") || name.starts_with("ScatterNd");
  return (has_coordinates ? scatter : scatter_rows)(call.input(0), call.input(1), call.input(2), combine);
}

Term gather_nd(Call& call) {
  call.ignore({"dtype"});
  support(call.choice("bad_indices_policy", {"", "DEFAULT", "ERROR", "IGNORE"}) < 3, "ignoring bad indices");
  return call.input(0).apply(op::GatherNd{}, {call.input(1)});
}

Term sparse_to_dense(Call& call) {
  const Term shape = call.input(1);
  const Term indices = call.input(0).reshape(shape.ints({-1, shape.count()}));
  return scatter(call.input(3).expand(shape), indices, call.input(2).expand(indices.size(0)), {});
}

// What a combination starts from.
Term identity_of(op::BinaryKind kind, Term x) {
  if (kind == kAdd || kind == kMul) return x.scalar(kind == kAdd ? 0 : 1);
  const auto extreme = [&]<class T>(T) {
    return x.make(Tensor::scalar(kind == kMax ? std::numeric_limits<T>::lowest() : (std::numeric_limits<T>::max)()));
  };
  switch (x.dtype()) {
    case DType::kFloat32:
      return extreme(0.0F);
    case DType::kFloat64:
      return extreme(0.0);
    case DType::kInt32:
      return extreme(int32_t{});
    case DType::kInt64:
      return extreme(int64_t{});
    default:
      fail(ErrorCode::kUnsupported, "the type ", x.dtype());
  }
}

// Combines the rows of x that have the same id. Ids outside [0, count) go to a spare row, which is dropped.
Term combine_segments(op::BinaryKind kind, Term x, Term ids, Term count) {
  const Term start =
      identity_of(kind, x).expand(x.ints({count + 1, x.shape().slice(0, ids.shape().size(0), INT64_MAX)}));
  const Term limit = count.reshape(Dims());
  return scatter_rows(start, where(less(ids, 0), limit, smaller(ids, limit)), x, kind).slice(0, 0, -1);
}

Term count_ids(Term ids, Term count, Term like) {
  return combine_segments(kAdd, filled(like, 1, ids.shape()), ids, count);
}
Term id_count(Term ids) { return ids.ints({ids, -1}).reduce(ReduceKind::kMax, {}, false) + 1; }

template <op::BinaryKind kKind>
Term unsorted_segments(Call& call) {
  return combine_segments(kKind, call.input(0), wide(call, 1), wide(call, 2));
}

template <op::BinaryKind kKind, bool kIsMean = false>
Term segments(Call& call) {
  const Term x = call.input(0);
  const Term ids = wide(call, 1);
  const Term count = id_count(ids);
  const Term combined = combine_segments(kKind, x, ids, count);
  if (!kIsMean && (kKind == kAdd || kKind == kMul)) return combined;
  const Term sizes = count_ids(ids, count, x).along(x, 0);
  return kIsMean ? combined / larger(sizes, 1) : where(equal(sizes, 0), 0, combined);
}

Term bincount(Call& call) {
  const Term weights = call.input(2);
  support(weights.static_count() != kUnknownDim, "weights whose number is not known when the model is loaded");
  if (weights.static_count() == 0) return count_ids(wide(call, 0), wide(call, 1), weights);
  return combine_segments(kAdd, weights, wide(call, 0), wide(call, 1));
}

Term histogram(Call& call) {
  const Term limits = call.input(1).cast(DType::kFloat64);
  const Term bins = call.input(2).cast(DType::kFloat64);
  const Term scaled = (call.input(0).cast(DType::kFloat64) - limits.at(0)) / ((limits.at(1) - limits.at(0)) / bins);
  const Term ids = smaller(larger(scaled, 0), bins - 1).cast(DType::kInt64);
  return count_ids(ids, wide(call, 2), ids).cast(call.dtype("dtype", DType::kInt32));
}

// x with the axes that `indices` has as one.
Term rows_of(Term x, Term indices) { return x.reshape(x.ints({indices.count(), x.sizes(indices.rank())})); }

Term partition(Call& call) {
  constexpr int64_t kMostParts = 1 << 16;
  const int64_t count = call.integer("num_partitions");
  require(count > 0 && count <= kMostParts, "num_partitions is out of range");
  const Term rows = rows_of(call.input(0), call.input(1));
  Terms parts;
  for (int64_t part = 0; part < count; ++part) parts.push_back(rows.gather(positions_of(equal(call.input(1), part))));
  return call.set_outputs(parts);
}

Term stitch(Call& call) {
  const size_t count = call.input_count() / 2;
  Terms indices = call.inputs(0, count);
  Terms rows;
  for (size_t i = 0; i < indices.size(); ++i) {
    rows.push_back(rows_of(call.input(count + i), indices[i]));
    indices[i] = indices[i].flat().cast(DType::kInt64);
  }
  const Term ids = join(indices, 0);
  const Term x = join(rows, 0);
  return scatter_rows(filled(x, 0, x.ints({id_count(ids), x.sizes(1)})), ids, x, {});
}

Term invert_permutation(Call& call) {
  const Term order = call.input(0);
  return scatter_rows(order, order, count_to(order.size(0)).cast(order.dtype()), {});
}

Term unique(Call& call) {
  const Term x = call.input(0);
  const DType index = call.dtype("out_idx", DType::kInt32);
  const Terms found = x.unsqueeze({1}).apply(op::UniqueRows{false}, {}, 3);
  Terms outputs = {x.gather(found[0]), found[1].cast(index)};
  if (call.node().op == "UniqueWithCounts") outputs.push_back(found[2].cast(index));
  return call.set_outputs(outputs);
}

Term list_difference(Call& call) {
  const Term x = call.input(0);
  const Term kept = positions_of(equal(equal(x.unsqueeze({1}), call.input(1)).cast(DType::kInt64).sum(1), 0));
  return call.set_outputs({x.gather(kept), kept.cast(call.dtype("out_idx", DType::kInt32))});
}

constexpr Conversion kConversions[] = {
    {"Bincount", bincount},
    {"DynamicPartition", partition},
    {"DynamicStitch", stitch},
    {"Gather", gather},
    {"GatherNd", gather_nd},
    {"GatherV2", gather},
    {"HistogramFixedWidth", histogram},
    {"InvertPermutation", invert_permutation},
    {"ListDiff", list_difference, "out idx"},
    {"OneHot", one_hot},
    {"ParallelDynamicStitch", stitch},
    {"ResourceGather", gather},
    {"ResourceGatherNd", gather_nd},
    {"ReverseSequence", reverse_sequence},
    {"ScatterAdd", update},
    {"ScatterDiv", update},
    {"ScatterMax", update},
    {"ScatterMin", update},
    {"ScatterMul", update},
    {"ScatterNd", update},
    {"ScatterNdAdd", update},
    {"ScatterNdSub", update},
    {"ScatterNdUpdate", update},
    {"ScatterSub", update},
    {"ScatterUpdate", update},
    {"SegmentMax", segments<kMax>},
    {"SegmentMean", segments<kAdd, true>},
    {"SegmentMin", segments<kMin>},
    {"SegmentProd", segments<kMul>},
    {"SegmentSum", segments<kAdd>},
    {"SparseTensorDenseAdd", [](Call& call) { return scatter(call.input(3), call.input(0), call.input(1), kAdd); }},
    {"SparseToDense", sparse_to_dense},
    {"TensorScatterAdd", update},
    {"TensorScatterMax", update},
    {"TensorScatterMin", update},
    {"TensorScatterSub", update},
    {"TensorScatterUpdate", update},
    {"Unique", unique, "y idx"},
    {"UniqueWithCounts", unique, "y idx count"},
    {"UnsortedSegmentMax", unsorted_segments<kMax>},
    {"UnsortedSegmentMin", unsorted_segments<kMin>},
    {"UnsortedSegmentProd", unsorted_segments<kMul>},
    {"UnsortedSegmentSum", unsorted_segments<kAdd>},
    {"Where", [](Call& call) { return call.input(0).apply(op::NonZero{}).transpose({1, 0}); }},
};

}  // namespace

std::span<const Conversion> indexing_conversions() { return kConversions; }

}  // namespace oarlock::tensorflow
