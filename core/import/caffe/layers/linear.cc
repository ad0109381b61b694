// Layers that multiply by their weights.
#include "core/graph/ops/linear.h"

#include "core/graph/ops/movement.h"
#include "core/import/caffe/call.h"

namespace oarlock::caffe {
namespace {

using op::UnaryKind;

// One value for all axes, one for each, or the separate fields for height and width.
Dims per_axis(int axes, const google::protobuf::RepeatedField<uint32_t>& listed, int64_t fallback,
              bool has_pair = false, int64_t height = 0, int64_t width = 0) {
  if (has_pair) {
    require(axes == 2 && listed.empty(), "fields that end in _h and _w need two axes, and exclude the general field");
    return {height, width};
  }
  if (listed.size() <= 1) return Dims::filled(axes, listed.empty() ? fallback : listed[0]);
  require(listed.size() == axes, "kernel_size, stride, pad and dilation need one value, or one for each axis");
  return dims_of(listed);
}

op::Window read_window(const proto::Convolution& p, int axes) {
  const Dims pads = per_axis(axes, p.pad(), 0, p.has_pad_h() || p.has_pad_w(), p.pad_h(), p.pad_w());
  op::Window window{
      per_axis(axes, p.kernel_size(), 0, p.has_kernel_h() || p.has_kernel_w(), p.kernel_h(), p.kernel_w()),
      per_axis(axes, p.stride(), 1, p.has_stride_h() || p.has_stride_w(), p.stride_h(), p.stride_w()),
      per_axis(axes, p.dilation(), 1), pads, pads};
  op::check(window, axes);
  return window;
}

// Each bottom gives a top, with the same weights.
Terms convolve(Call& call, int64_t groups, bool is_transposed) {
  const proto::Convolution& p = call.layer.convolution_param();
  const Term first = call.bottom();
  const int rank = first.type().shape ? first.rank() : 2 + std::max(2, p.kernel_size_size());
  require(rank > 2, "its input needs a spatial axis");
  support(normalize_axis(p.axis(), rank) == 1, "an axis other than 1");
  const op::Window window = read_window(p, rank - 2);
  const int64_t channels = first.static_size(1);
  const int64_t outputs = p.num_output();
  require(groups > 0 && outputs > 0 && outputs % groups == 0 && (channels == kUnknownDim || channels % groups == 0),
          "group must divide num_output and the input's channels");

  Shape shape = window.kernel;
  shape.insert(0, is_transposed ? outputs / groups : channels == kUnknownDim ? kUnknownDim : channels / groups);
  shape.insert(0, is_transposed ? channels : outputs);
  const Term weights = call.weight(shape);
  const Term bias = p.bias_term() ? call.weight({outputs}) : Term();
  const Op op = is_transposed ? Op(op::ConvTranspose{window, groups}) : Op(op::Conv{window, groups});
  Terms tops;
  for (const Term& x : call.bottoms())
    tops.push_back(x.channels_last(rank).apply(op, {weights, bias}).channels_first(rank));
  return tops;
}

template <bool kIsTransposed>
Terms convolution(Call& call) {
  return convolve(call, call.layer.convolution_param().group(), kIsTransposed);
}

// Forks let the group go unsaid.
Terms depthwise_convolution(Call& call) {
  const proto::Convolution& p = call.layer.convolution_param();
  const int64_t channels = call.bottom().static_size(1);
  return convolve(call, p.group() > 1 ? p.group() : channels == kUnknownDim ? p.num_output() : channels, false);
}

// x [..., inputs] times the layer's next blob, which is [outputs, inputs].
Term project(Call& call, Term x, int64_t outputs) { return matmul(x, call.weight({outputs, x.static_size(-1)}), true); }

Term inner_product(Call& call) {
  const proto::InnerProduct& p = call.layer.inner_product_param();
  const Term x = call.bottom();
  const int axis = x.type().shape ? normalize_axis(p.axis(), x.rank()) : normalize_axis(p.axis(), kMaxRank);
  Dims flat = Dims::filled(axis, 0);
  flat.push_back(-1);
  Term rows = x.has_rank(axis + 1) ? x : x.reshape(flat);
  if (axis == 0) rows = rows.unsqueeze({0});
  const int64_t outputs = p.num_output();
  Term y = p.transpose() ? matmul(rows, call.weight({rows.static_size(-1), outputs})) : project(call, rows, outputs);
  if (p.bias_term()) y = y + call.weight({outputs});
  return axis == 0 ? y.flat() : y;
}

Term embed(Call& call) {
  const proto::Embed& p = call.layer.embed_param();
  const Term rows = call.weight({p.input_dim(), p.num_output()}).gather(call.bottom().cast(DType::kInt64));
  return p.bias_term() ? rows + call.weight({p.num_output()}) : rows;
}

Term parameter(Call& call) {
  require(call.layer.parameter_param().shape_size() == 1, "it needs one shape");
  return call.weight(dims_of(call.layer.parameter_param().shape(0).dim()));
}

// Bottoms: x [T, N, ...], cont [T, N], optionally a static input [N, ...], and with expose_hidden the first state.
// A 0 in cont clears the state at any step, which op::Recurrent cannot do, so this is a loop.
template <bool kIsLstm>
Terms recurrent(Call& call) {
  const proto::Recurrent& p = call.layer.recurrent_param();
  const int64_t units = p.num_output();
  const int64_t gates = kIsLstm ? 4 * units : units;
  const size_t states = kIsLstm ? 2 : 1;
  const size_t exposed = p.expose_hidden() ? states : 0;
  const bool has_static = call.bottoms().size() == 3 + exposed;
  Term projected = project(call, call.bottom().reshape({0, 0, -1}), gates);
  projected = projected + call.weight({gates});
  if (has_static) projected = projected + project(call, call.bottom(2).reshape({0, -1}), gates);
  const Term weights = call.weight({gates, units});
  const Term keeps = call.bottom(1).reshape({0, 0, 1});

  Terms initial;
  for (size_t i = 0; i < states; ++i) {
    initial.push_back(exposed > 0 ? call.bottom(2 + (has_static ? 1 : 0) + i).reshape({-1, units})
                                  : keeps.scalar(0).expand(keeps.ints({projected.size(1), units})));
  }
  Terms results = call.region().loop(projected.size(0), {}, initial, [&](Region& body, Term step, const Terms& state) {
    const Term keep = body.adopt(keeps).gather(step);
    const Term sum = body.adopt(projected).gather(step) + matmul(state[0] * keep, body.adopt(weights), true);
    const Term go_on = body.constant(Tensor::scalar(true));
    if (!kIsLstm) {
      const Term hidden = sum.unary(UnaryKind::kTanh);
      return Terms{go_on, hidden, hidden};
    }
    const Terms gate = sum.apply(op::Split{1}, {}, 4);  // Input, forget, output, candidate.
    const Term cell = gate[1].unary(UnaryKind::kSigmoid) * state[1] * keep +
                      gate[0].unary(UnaryKind::kSigmoid) * gate[3].unary(UnaryKind::kTanh);
    const Term hidden = gate[2].unary(UnaryKind::kSigmoid) * cell.unary(UnaryKind::kTanh);
    return Terms{go_on, hidden, cell, hidden};
  });

  Terms tops = {results.back()};
  if (!kIsLstm) {
    const Term output = project(call, tops[0], units);
    tops[0] = (output + call.weight({units})).unary(UnaryKind::kTanh);
  }
  for (size_t i = 0; i < exposed; ++i) tops.push_back(results[i].unsqueeze({0}));
  return tops;
}

constexpr Conversion kLayers[] = {
    {"Convolution", convolution<false>},
    {"ConvolutionDepthwise", depthwise_convolution},
    {"Deconvolution", convolution<true>},
    {"DepthwiseConvolution", depthwise_convolution},
    {"Embed", single<embed>},
    {"InnerProduct", single<inner_product>},
    {"LSTM", recurrent<true>},
    {"Parameter", single<parameter>},
    {"RNN", recurrent<false>},
};

}  // namespace

std::span<const Conversion> linear_layers() { return kLayers; }

}  // namespace oarlock::caffe
