#include "core/import/caffe/network.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/import/caffe/caffe.text.h"
#include "core/import/text/text_protobuf.h"

namespace oarlock::caffe {
namespace {

namespace proto = caffe_proto;

bool holds(const proto::Rule& rule, const proto::Rule& state) {
  const auto is_staged = [&](const std::string& stage) { return std::ranges::count(state.stage(), stage) > 0; };
  return (!rule.has_phase() || rule.phase() == proto::TEST) &&
         (!rule.has_min_level() || state.level() >= rule.min_level()) &&
         (!rule.has_max_level() || state.level() <= rule.max_level()) && std::ranges::all_of(rule.stage(), is_staged) &&
         std::ranges::none_of(rule.not_stage(), is_staged);
}

bool is_included(const proto::Layer& layer, const proto::Rule& state) {
  const auto applies = [&](const proto::Rule& rule) { return holds(rule, state); };
  return (layer.include().empty() || std::ranges::any_of(layer.include(), applies)) &&
         std::ranges::none_of(layer.exclude(), applies);
}

void upgrade(const proto::V1Layer& old, proto::Layer& layer) {
  layer.ParsePartialFromString(old.SerializePartialAsString());
  layer.set_type(proto::V1Layer::Type_Name(old.type()));
}

const proto::Layer& input_layer(const proto::Net& net, MessageArena& arena) {
  constexpr int kAxes = 4;
  auto& layer = arena.make<proto::Layer>();
  layer.set_name("input");
  layer.set_type("Input");
  *layer.mutable_top() = net.input();
  auto& shapes = *layer.mutable_input_param()->mutable_shape();
  shapes = net.input_shape();
  if (!net.input_dim().empty() && (!shapes.empty() || net.input_dim_size() != kAxes * net.input_size())) {
    fail(ErrorCode::kInvalidModel, "each input of the network needs either four input_dim or one input_shape");
  }
  for (int i = 0; i < net.input_dim_size(); ++i) {
    if (i % kAxes == 0) shapes.Add();
    shapes[i / kAxes].add_dim(net.input_dim(i));
  }
  return layer;
}

std::string folded(std::string_view type) {
  std::string letters;
  for (const char c : type) {
    if (c != '_') letters += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return letters;
}

}  // namespace

Network read_network(const Blob& prototxt) {
  Network network;
  auto& net = network.arena->make<proto::Net>();
  parse_text_protobuf(prototxt, text_schemas::caffe, net, "Caffe network", &network.unknown_field);
  if (!net.layer().empty() && !net.layers().empty()) {
    fail(ErrorCode::kInvalidModel, quote(prototxt.name()), " mixes `layer` with the old `layers`, so it has no order");
  }
  for (const proto::V1Layer& old : net.layers()) upgrade(old, *net.add_layer());
  if (!net.input().empty()) network.layers.emplace_back(input_layer(net, *network.arena));
  for (const proto::Layer& layer : net.layer()) {
    if (is_included(layer, net.state())) network.layers.emplace_back(layer);
  }
  return network;
}

bool is_same_type(std::string_view a, std::string_view b) { return folded(a) == folded(b); }

}  // namespace oarlock::caffe
