#include "core/import/caffe/importer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/graph/inference.h"
#include "core/graph/ops/linear.h"
#include "core/import/caffe/call.h"
#include "core/import/caffe/network.h"
#include "core/import/prune.h"
#include "core/import/text/text_protobuf.h"
#include "core/import/unsupported.h"

namespace oarlock {
namespace caffe {
namespace {

// The caller supplies what these give.
constexpr std::string_view kInputLayers[] = {"Input",     "AnnotatedData", "Data",       "DummyData", "HDF5Data",
                                             "ImageData", "MemoryData",    "WindowData", "VideoData"};

bool is_input(const proto::Layer& layer) {
  return std::ranges::any_of(kInputLayers, [&](std::string_view type) { return is_same_type(type, layer.type()); });
}

const Conversion* find_conversion(std::string_view type) {
  for (const auto table : {linear_layers, elementwise_layers, image_layers, movement_layers, detection_layers}) {
    for (const Conversion& conversion : table()) {
      if (is_same_type(conversion.type, type)) return &conversion;
    }
  }
  return nullptr;
}

// The blobs that no later layer reads, in the order that they are made.
std::vector<std::string> ends_of(const Network& network) {
  std::vector<std::string> ends;
  std::unordered_set<std::string_view> read;
  for (size_t index = network.layers.size(); index-- > 0;) {
    const proto::Layer& layer = network.layers[index];
    for (auto top = layer.top().rbegin(); top != layer.top().rend(); ++top) {
      if (!read.contains(*top) && !is_input(layer)) ends.push_back(*top);
    }
    read.insert(layer.bottom().begin(), layer.bottom().end());
  }
  std::ranges::reverse(ends);
  return ends;
}

class Converter {
 public:
  Converter(const ModelFiles& files, const ImportOptions& options)
      : network_(read_network(files.graph())),
        weights_(files.weights()),
        options_(options),
        region_(options.evaluate) {}

  Graph run(const std::string& file) && {
    const std::vector<std::string> outputs = options_.outputs.empty() ? ends_of(network_) : options_.outputs;
    const std::vector<NodeNames> names = name_layers();
    const Pruned pruned = prune(names, outputs);
    std::unordered_set<std::string_view> read(outputs.begin(), outputs.end());
    for (size_t i = 0; i < names.size(); ++i) {
      if (!pruned.is_needed[i]) continue;
      const proto::Layer& layer = network_.layers[i];
      read.insert(names[i].reads.begin(), names[i].reads.end());
      if (!is_input(layer) && find_conversion(layer.type()) == nullptr) unsupported_.add(layer.type(), layer.name());
    }
    const auto describe = [&](Outline& outline) {
      const bool has_inputs = !region_.graph().inputs.empty();
      for (size_t i = 0; i < names.size(); ++i) {
        if (!pruned.is_needed[i]) continue;
        const proto::Layer& layer = network_.layers[i];
        if (is_input(layer) && !has_inputs) add_inputs(layer, read);
        for (const Tensor& blob : weights_.of(layer)) outline.parameters += static_cast<double>(blob.size());
      }
      outline.add_inputs(region_.graph());
      for (const std::string& name : outputs) outline.outputs.push_back({name});
    };
    // An unknown layer is the better explanation of its own unknown parameters.
    unsupported_.fail_if_any(describe);
    if (!network_.unknown_field.empty()) throw_error(ErrorCode::kUnsupported, network_.unknown_field);
    if (outputs.empty()) fail(ErrorCode::kInvalidModel, quote(file), " has no layer that gives an output");

    for (size_t i = 0; i < names.size(); ++i) {
      if (!pruned.is_needed[i]) continue;
      const proto::Layer& layer = network_.layers[i];
      const Terms tops = is_input(layer) ? add_inputs(layer, read) : convert(layer);
      for (size_t top = 0; top < names[i].writes.size(); ++top) {
        blobs_[names[i].writes[top]] = tops[top < static_cast<size_t>(layer.top_size()) ? top : 0];
      }
    }
    unsupported_.fail_if_any(describe);
    std::unordered_set<std::string_view> added;
    for (const std::string& name : outputs) {
      if (!blobs_.contains(name))
        fail(ErrorCode::kInvalidArgument, "the model has no blob or layer named ", quote(name));
      if (added.insert(name).second) region_.builder().add_output(name, blobs_[name].id());
    }
    check_declared_sizes();
    return std::move(region_.graph());
  }

 private:
  // A layer whose name is no blob's also writes its first top under that name.
  std::vector<NodeNames> name_layers() const {
    std::unordered_set<std::string_view> tops;
    for (const proto::Layer& layer : network_.layers) tops.insert(layer.top().begin(), layer.top().end());
    std::vector<NodeNames> names;
    for (const proto::Layer& layer : network_.layers) {
      names.push_back({{layer.bottom().begin(), layer.bottom().end()}, {layer.top().begin(), layer.top().end()}});
      const bool is_wanted = std::ranges::count(options_.outputs, layer.name()) > 0 && !tops.contains(layer.name());
      if (is_wanted && layer.top_size() > 0) names.back().writes.emplace_back(layer.name());
    }
    return names;
  }

  Terms add_inputs(const proto::Layer& layer, const std::unordered_set<std::string_view>& read) {
    const auto& shapes = layer.input_param().shape();
    if (shapes.size() > 1 && shapes.size() != layer.top_size()) {
      fail(ErrorCode::kInvalidModel, "layer ", quote(layer.name()), " needs one shape, or one for each input");
    }
    Terms inputs(static_cast<size_t>(layer.top_size()));
    for (int i = 0; i < layer.top_size(); ++i) {
      if (!read.contains(layer.top(i)) && (i > 0 || !read.contains(layer.name()))) continue;
      TensorType declared;
      TensorType required;
      if (!shapes.empty()) {
        declared.shape = dims_of(shapes[std::min(i, shapes.size() - 1)].dim());
        for (int64_t& size : *declared.shape) size = size > 0 ? size : kUnknownDim;
        // Only an image's channels are fixed. Weights hold other sizes to what they must be.
        required.shape = Shape::filled(declared.shape->rank(), kUnknownDim);
        if (declared.shape->rank() >= 4) (*required.shape)[1] = (*declared.shape)[1];
      } else if (i == 0 && !is_same_type(layer.type(), "Input") && !is_same_type(layer.type(), "HDF5Data")) {
        declared.shape = required.shape = Shape::filled(4, kUnknownDim);  // The other data layers give images.
      }
      inputs[static_cast<size_t>(i)] = {region_.builder(),
                                        region_.builder().add_input(layer.top(i), required, declared)};
    }
    return inputs;
  }

  // Tops that depend on something unsupported are omitted terms.
  Terms convert(const proto::Layer& layer) {
    Terms lost(static_cast<size_t>(layer.top_size()));
    Terms bottoms;
    for (const std::string& name : layer.bottom()) {
      if (!blobs_.contains(name)) {
        fail(ErrorCode::kInvalidModel, "layer ", quote(layer.name()), " reads ", quote(name),
             ", which no earlier layer gives");
      }
      if (!blobs_[name]) return lost;
      bottoms.push_back(blobs_[name]);
    }
    region_.builder().set_node_name(layer.name());
    Call call(layer, std::move(bottoms), weights_, region_);
    try {
      Terms tops = find_conversion(layer.type())->convert(call);
      call.finish();
      if (tops.size() < lost.size())
        fail(ErrorCode::kInvalidModel, "it gives ", tops.size(), " tops, not ", lost.size());
      return tops;
    } catch (const Error& error) {
      if (call.is_misfit()) throw;
      if (error.code() != ErrorCode::kUnsupported) {
        fail(error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code(), "layer ",
             quote(layer.name()), " of type ", quote(layer.type()), ": ", error.what());
      }
      unsupported_.add(layer.type(), layer.name(), error.what());
      return lost;
    }
  }

  // Image sizes are free, so only the declared ones can show that an InnerProduct has the wrong number of weights.
  void check_declared_sizes() {
    const Graph& graph = region_.graph();
    const auto is_product = [](const Node& node) { return node.op.is<op::MatMul>(); };
    if (std::ranges::none_of(graph.nodes, is_product)) return;
    std::vector<Value> values = graph.values;
    for (const Port& input : graph.inputs) values[input.value].type = input.declared;
    for (const Node& node : graph.nodes) {
      try {
        infer_types(node, values);
        if (values[node.outputs[0]].type.dtype == DType::kInt64) try_fold(node, values, options_.evaluate, kMaxRank);
      } catch (const Error& error) {
        if (!is_product(node)) return;
        weights_.misfit(node.name, concat("with the declared input, ", error.what()));
      }
    }
  }

  const Network network_;
  const Weights weights_;
  const ImportOptions& options_;
  Region region_;
  std::unordered_map<std::string_view, Term> blobs_;
  UnsupportedOperators unsupported_;
};

bool starts_with_any(const std::string& head, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return head.starts_with(start); });
}

}  // namespace
}  // namespace caffe

bool is_caffe_network(const Blob& blob) {
  return caffe::starts_with_any(text_protobuf_head(blob),
                                {"name:", "input", "layer", "state", "force_backward:", "debug_info:"});
}

Graph import_caffe(const ModelFiles& files, const ImportOptions& options) {
  return caffe::Converter(files, options).run(files.graph().name());
}

void refuse_other_caffe_file(const Blob& blob) {
  if (text_protobuf_head(blob).find("base_lr:") != std::string::npos) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()), " is a Caffe solver; pass the network's .prototxt");
  }
  // An optional short name, then a layer of either kind.
  const std::string head = blob.head(136);
  const size_t layer = head.size() > 1 && head[0] == '\x0a' ? 2U + static_cast<uint8_t>(head[1]) : 0;
  if ((layer < head.size() && head.compare(layer, 2, "\xa2\x06") == 0) || blob.name().ends_with(".caffemodel")) {
    fail(ErrorCode::kInvalidModel, quote(blob.name()),
         " looks like Caffe weights; pass the .prototxt first, and this as its weights");
  }
}

}  // namespace oarlock
