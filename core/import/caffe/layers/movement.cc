// Layers that move, relabel or pick elements.
#include "core/graph/ops/movement.h"

#include <algorithm>

#include "core/graph/formulas.h"
#include "core/graph/ops/search.h"
#include "core/import/caffe/call.h"

namespace oarlock::caffe {
namespace {

Terms split(Call& call) { return Terms(call.top_count(), call.bottom()); }

Term concatenate(Call& call) {
  const proto::Concat& p = call.layer.concat_param();
  call.bottom();
  return join(call.bottoms(), p.has_concat_dim() ? p.concat_dim() : p.axis());
}

Terms slice(Call& call) {
  const proto::Slice& p = call.layer.slice_param();
  const int axis = p.has_slice_dim() ? p.slice_dim() : p.axis();
  const Term x = call.bottom();
  if (p.slice_point().empty()) return x.apply(op::Split{axis}, {}, call.top_count());
  require(static_cast<size_t>(p.slice_point_size()) + 1 == call.top_count(),
          "it needs one slice_point fewer than tops");
  Terms tops;
  int64_t start = 0;
  for (const int64_t end : p.slice_point()) {
    require(end > start, "its slice_points must rise");
    tops.push_back(x.slice(axis, std::exchange(start, end), end));
  }
  tops.push_back(x.slice(axis, start, INT64_MAX));
  return tops;
}

Term flatten(Call& call) {
  const proto::Flatten& p = call.layer.flatten_param();
  const Term x = call.bottom();
  if (p.axis() == 1 && p.end_axis() == -1) return x.reshape({0, -1});
  const int first = normalize_axis(p.axis(), x.rank());
  const int last = normalize_axis(p.end_axis(), x.rank());
  require(first <= last, "end_axis comes before axis");
  return replace_axes(x, first, last + 1, x.ints({-1}));
}

Term reshape(Call& call) {
  const proto::Reshape& p = call.layer.reshape_param();
  const Term x = call.bottom();
  const Dims middle = dims_of(p.shape().dim());
  if (p.axis() == 0 && p.num_axes() == -1) return x.reshape(middle);
  const int rank = x.type().shape || p.axis() < 0 ? x.rank() : kMaxRank;
  const int first = normalize_axis(p.axis(), rank + 1);
  require(p.num_axes() >= -1 && p.num_axes() <= rank - first, "num_axes goes past the last axis");
  return replace_axes(x, first, p.num_axes() == -1 ? rank : first + p.num_axes(), x.ints(middle.span()));
}

// Axes that are not listed follow, in their order.
Term permute(Call& call) {
  Dims order = dims_of(call.layer.permute_param().order());
  for (int axis = 0; axis < call.bottom().rank(); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return call.bottom().transpose(order);
}

Term shuffle_channel(Call& call) {
  const Term x = call.bottom();
  const int64_t groups = call.layer.shuffle_channel_param().group();
  const int64_t channels = x.static_size(1);
  support(channels != kUnknownDim, "an input whose channels are not declared");
  require(groups > 0 && channels % groups == 0, "group must divide the channels");
  // With the channels last, every shape here is a constant and the transposes around it cancel.
  const Term grouped = x.channels_last(4).reshape({0, 0, 0, groups, channels / groups});
  return grouped.transpose({0, 1, 2, 4, 3}).reshape({0, 0, 0, channels}).channels_first(4);
}

Term tile_axis(Call& call) {
  const proto::Tile& p = call.layer.tile_param();
  const Term x = call.bottom();
  require(p.tiles() > 0, "tiles must be positive");
  Dims times = Dims::filled(x.rank(), 1);
  times[normalize_axis(p.axis(), x.rank())] = p.tiles();
  return tile(x, x.ints(times.span()));
}

Term crop(Call& call) {
  const proto::Crop& p = call.layer.crop_param();
  const Term x = call.bottom();
  const int first = normalize_axis(p.axis(), x.rank());
  const Dims axes = axis_range(first, x.rank());
  require(p.offset_size() <= 1 || p.offset_size() == axes.rank(), "it needs one offset, or one for each cropped axis");
  const Dims offsets =
      p.offset_size() > 1 ? dims_of(p.offset()) : Dims::filled(axes.rank(), p.offset().empty() ? 0 : p.offset(0));
  const Term starts = x.ints(offsets.span());
  const Term sizes = call.bottom(1).sizes(first);
  // A slice would stop at the edge, so the reshape is what refuses a crop that does not fit.
  return replace_axes(x.apply(op::Slice{}, {starts, starts + sizes, x.ints(axes.span())}), first, x.rank(), sizes);
}

Term batch_reindex(Call& call) { return call.bottom().gather(call.bottom(1).cast(DType::kInt64)); }

Terms filter(Call& call) {
  require(call.bottoms().size() > 1, "it needs a selector after its other bottoms");
  const Term kept = call.bottoms().back().flat().apply(op::NonZero{}).flat();
  Terms tops;
  for (size_t i = 0; i + 1 < call.bottoms().size(); ++i) tops.push_back(call.bottom(i).gather(kept));
  return tops;
}

Term arg_max(Call& call) {
  const proto::ArgMax& p = call.layer.argmax_param();
  const Term input = call.bottom();
  const Term x = p.has_axis() ? input : input.reshape({0, 1, -1});
  const int axis = p.has_axis() ? p.axis() : 2;
  // Of equal values, Caffe takes the later first.
  const Terms best = x.slice(axis, -1, INT64_MIN, -1).apply(op::TopK{axis}, {x.ints({p.top_k()})}, 2);
  const Term positions = (x.size(axis) - 1 - best[1]).cast(DType::kFloat32);
  if (p.has_axis()) return p.out_max_val() ? best[0] : positions;
  const Term y = p.out_max_val() ? join({positions, best[0]}, 1) : positions;
  return input.rank() > 3 ? y.unsqueeze(axis_range(3, input.rank())) : y;
}

constexpr Conversion kLayers[] = {
    {"ArgMax", single<arg_max>},
    {"BatchReindex", single<batch_reindex>},
    {"Concat", single<concatenate>},
    {"Crop", single<crop>},
    {"Filter", filter},
    {"Flatten", single<flatten>},
    {"Permute", single<permute>},
    {"Reshape", single<reshape>},
    {"ShuffleChannel", single<shuffle_channel>},
    {"Silence", split},
    {"Slice", slice},
    {"Split", split},
    {"Tile", single<tile_axis>},
};

}  // namespace

std::span<const Conversion> movement_layers() { return kLayers; }

}  // namespace oarlock::caffe
