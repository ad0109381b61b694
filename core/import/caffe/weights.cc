#include "core/import/caffe/weights.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/error.h"
#include "core/import/foreign.h"
#include "core/import/protobuf.h"

namespace oarlock::caffe {
namespace {

// The tensor takes over the blobs' elements, without a copy.
std::vector<Tensor> take_tensors(google::protobuf::RepeatedPtrField<caffe_proto::Blob>& blobs,
                                 const std::string& layer) {
  std::vector<Tensor> tensors;
  for (caffe_proto::Blob& source : blobs) {
    const auto blob = std::make_shared<caffe_proto::Blob>(std::move(source));
    for (const double value : blob->double_data()) blob->add_data(static_cast<float>(value));
    blob->clear_double_data();
    Shape shape;
    for (const int64_t size : blob->shape().dim()) shape.push_back(size);
    if (blob->has_num() || blob->has_channels() || blob->has_height() || blob->has_width()) {
      shape = {blob->num(), blob->channels(), blob->height(), blob->width()};
    }
    if (std::ranges::any_of(shape, [](int64_t size) { return size <= 0; }) || shape.count() != blob->data_size()) {
      fail(ErrorCode::kInvalidModel, "a blob of layer ", quote(layer), " has the shape ", shape, " but ",
           blob->data_size(), " values");
    }
    tensors.emplace_back(DType::kFloat32, shape, blob->mutable_data()->mutable_data(), blob);
  }
  return tensors;
}

}  // namespace

Weights::Weights(const std::optional<Blob>& file) {
  if (!file) return;
  name_ = file->name();
  refuse_foreign_file(*file);
  caffe_proto::Weights message;
  parse_protobuf(*file, message, "Caffe weights file");
  const auto take = [&](auto& layers) {
    for (auto& layer : layers) {
      if (layer.blobs_size() > 0) blobs_[layer.name()] = take_tensors(*layer.mutable_blobs(), layer.name());
    }
  };
  take(*message.mutable_layers());
  take(*message.mutable_layer());
}

std::vector<Tensor> Weights::of(const caffe_proto::Layer& layer) const {
  if (const auto found = blobs_.find(layer.name()); found != blobs_.end()) return found->second;
  auto written = layer.blobs();
  return take_tensors(written, layer.name());
}

void Weights::misfit(const std::string& layer, const std::string& difference) const {
  if (!name_) {
    fail(ErrorCode::kIo, "layer ", quote(layer),
         " needs weights, but no .caffemodel was given, and none that belongs to the network lies beside it");
  }
  fail(ErrorCode::kInvalidModel, quote(*name_), " does not fit the network at layer ", quote(layer), ": ", difference);
}

}  // namespace oarlock::caffe
