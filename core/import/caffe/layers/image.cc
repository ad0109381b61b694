// Pooling and resampling.
#include "core/graph/ops/image.h"

#include <cmath>
#include <limits>

#include "core/graph/ops/indexing.h"
#include "core/graph/ops/movement.h"
#include "core/graph/ops/sampling.h"
#include "core/graph/ops/search.h"
#include "core/import/caffe/call.h"

namespace oarlock::caffe {
namespace {

constexpr int kRank = 4;

op::PoolKind pool_kind(proto::Pooling::Method method) {
  support(method != proto::Pooling::STOCHASTIC, "stochastic pooling");
  return method == proto::Pooling::MAX ? op::PoolKind::kMax : op::PoolKind::kAveragePadded;
}

Dims pair(bool has_pair, int64_t height, int64_t width, int64_t both) {
  return has_pair ? Dims{height, width} : Dims{both, both};
}

// Caffe rounds up, and drops a last window that starts outside the image only if there is padding.
op::Window pool_window(const Dims& kernel, const Dims& strides, const Dims& pads) {
  return {kernel,
          strides,
          {1, 1},
          pads,
          pads,
          op::Padding::kExplicit,
          pads == Dims{0, 0} ? op::Rounding::kCeil : op::Rounding::kCeilInside};
}

Terms pooling(Call& call) {
  const proto::Pooling& p = call.layer.pooling_param();
  const op::PoolKind kind = pool_kind(p.pool());
  const Term x = call.bottom().channels_last(kRank);
  if (p.global_pooling()) {
    const auto reduction = kind == op::PoolKind::kMax ? op::ReduceKind::kMax : op::ReduceKind::kMean;
    return {x.reduce(reduction, x.ints({1, 2}), true).channels_first(kRank)};
  }
  op::Window window = pool_window(pair(!p.has_kernel_size(), p.kernel_h(), p.kernel_w(), p.kernel_size()),
                                  pair(p.has_stride_h() || p.has_stride_w(), p.stride_h(), p.stride_w(), p.stride()),
                                  pair(p.has_pad_h() || p.has_pad_w(), p.pad_h(), p.pad_w(), p.pad()));
  if (p.round_mode() == proto::Pooling::FLOOR || !p.ceil_mode()) window.rounding = op::Rounding::kFloor;
  Terms tops = {x.apply(op::Pool{kind, window}).channels_first(kRank)};
  if (call.top_count() > 1 && kind == op::PoolKind::kMax) {
    tops.push_back(x.apply(op::PoolArgMax{window}).cast(DType::kFloat32).channels_first(kRank));
  }
  return tops;
}

// Level i pools 2^i by 2^i bins. Their size follows from the image's, so the image is padded and then folded into them.
Term spp(Call& call) {
  const proto::Spp& p = call.layer.spp_param();
  constexpr uint32_t kMostLevels = 16;
  require(p.pyramid_height() > 0 && p.pyramid_height() <= kMostLevels, "pyramid_height must be from 1 to 16");
  const bool is_max = pool_kind(p.pool()) == op::PoolKind::kMax;
  const Term x = call.bottom().reshape({0, 0, 0, 0});
  const Term fill = x.scalar(is_max ? std::numeric_limits<float>::lowest() : 0.0F);
  Terms levels;
  for (uint32_t level = 0; level < p.pyramid_height(); ++level) {
    const int64_t bins = int64_t{1} << level;
    const Term bin = (x.sizes(2) + (bins - 1)) / bins;
    const Term spare = bin * bins - x.sizes(2);
    const Term before = (spare + 1) / 2;
    const Term padded = x.apply(op::Pad{}, {x.ints({0, 0, before, 0, 0, spare - before}), fill});
    const Term cells = padded.reshape(x.ints({x.sizes(0, 2), bins, bin.at(0), bins, bin.at(1)}));
    const Term pooled = cells.reduce(is_max ? op::ReduceKind::kMax : op::ReduceKind::kMean, x.ints({3, 5}), false);
    if (p.pyramid_height() == 1) return pooled;
    levels.push_back(pooled.reshape({0, -1}));
  }
  return join(levels, 1);
}

Term interp(Call& call) {
  const proto::Interp& p = call.layer.interp_param();
  require(p.pad_beg() <= 0 && p.pad_end() <= 0, "pad_beg and pad_end can only crop");
  require(p.zoom_factor() > 0 && p.shrink_factor() > 0, "zoom_factor and shrink_factor must be positive");
  Term x = call.bottom().channels_last(kRank);
  if (p.pad_beg() != 0 || p.pad_end() != 0) {
    x = x.apply(op::Pad{}, {x.ints({0, p.pad_beg(), p.pad_beg(), 0, 0, p.pad_end(), p.pad_end(), 0})});
  }
  Term sizes;
  if (p.has_zoom_factor() || p.has_shrink_factor()) {
    sizes = (x.sizes(1, 3) - 1) / p.shrink_factor() * p.zoom_factor() + 1;
  } else if (p.has_height() && p.has_width()) {
    sizes = x.ints({p.height(), p.width()});
  } else {
    sizes = call.bottom(1).sizes(2, kRank);
  }
  return x.apply(op::Resize{{1, 2}, op::Interpolation::kLinear, op::Coordinates::kAlignCorners}, {sizes})
      .channels_first(kRank);
}

Term upsample(Call& call) {
  const proto::Upsample& p = call.layer.upsample_param();
  const Term x = call.bottom();
  const bool has_pair = p.has_scale_h() || p.has_scale_w();
  support(has_pair || (p.scale() >= 1 && p.scale() <= INT16_MAX && p.scale() == std::floor(p.scale())),
          "a scale that is not a whole number");
  const Dims scales = has_pair ? Dims{p.scale_h(), p.scale_w()} : Dims::filled(2, static_cast<int64_t>(p.scale()));
  const Term image = x.channels_last(kRank);
  const Term sizes =
      p.has_upsample_h() || p.has_upsample_w()
          ? x.ints({p.upsample_h(), p.upsample_w()})
          : image.sizes(1, 3) * x.ints(scales.span()) - x.ints({p.pad_out_h() ? 1 : 0, p.pad_out_w() ? 1 : 0});
  if (call.bottoms().size() == 1) {
    const op::Resize nearest{
        {1, 2}, op::Interpolation::kNearest, op::Coordinates::kAsymmetric, op::NearestRounding::kFloor};
    return image.apply(nearest, {sizes}).channels_first(kRank);
  }
  // The second bottom is a max pool's mask, and each value goes back to where that found it.
  const Term zeros = x.scalar(0).expand(x.ints({x.sizes(0, 2), sizes.at(0) * sizes.at(1)}));
  const Term positions = call.bottom(1).cast(DType::kInt64).reshape({0, 0, -1});
  return zeros.apply(op::ScatterElements{2}, {positions, x.reshape({0, 0, -1})})
      .reshape(x.ints({x.sizes(0, 2), sizes}));
}

Term roi_pooling(Call& call) {
  const proto::RoiPooling& p = call.layer.roi_pooling_param();
  const Term regions = call.bottom(1).reshape({-1, 5});
  const op::RegionPool pool{op::RegionPooling::kMax, p.pooled_h(), p.pooled_w(), p.spatial_scale()};
  return call.bottom()
      .channels_last(kRank)
      .apply(pool, {regions.slice(1, 1, 5), regions.at(0, 1).cast(DType::kInt64)})
      .channels_first(kRank);
}

constexpr Conversion kLayers[] = {
    {"Interp", single<interp>}, {"Pooling", pooling},           {"ROIPooling", single<roi_pooling>},
    {"SPP", single<spp>},       {"Upsample", single<upsample>},
};

}  // namespace

std::span<const Conversion> image_layers() { return kLayers; }

}  // namespace oarlock::caffe
