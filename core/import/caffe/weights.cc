#include "core/import/caffe/weights.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/error.h"
#include "core/import/foreign.h"
#include "core/import/protobuf.h"

namespace oarlock::caffe {
namespace {

// The tensor takes over the blobs' elements, without a copy.
std::vector<Tensor> take_tensors(std::vector<caffe_proto::Blob> blobs, const std::string& layer) {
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
  // Blob by blob, because a whole message would need an arena, which could free no weight before the others.
  stream_protobuf(*file, "Caffe weights file", [&](google::protobuf::io::CodedInputStream& input) {
    return for_each_message(input, [&](int field) {
      using New = caffe_proto::LayerWeights;
      using Old = caffe_proto::V1LayerWeights;
      const bool is_old = field == caffe_proto::Weights::kLayersFieldNumber;
      if (!is_old && field != caffe_proto::Weights::kLayerFieldNumber) return true;
      const int name_field = is_old ? int{Old::kNameFieldNumber} : int{New::kNameFieldNumber};
      const int blobs_field = is_old ? int{Old::kBlobsFieldNumber} : int{New::kBlobsFieldNumber};
      std::string name;
      std::vector<caffe_proto::Blob> blobs;
      const bool is_whole = for_each_message(input, [&](int inner) {
        if (inner == name_field) return input.ReadString(&name, input.BytesUntilLimit());
        return inner != blobs_field || blobs.emplace_back().ParsePartialFromCodedStream(&input);
      });
      if (is_whole && !blobs.empty()) blobs_[name] = take_tensors(std::move(blobs), name);
      return is_whole;
    });
  });
}

std::vector<Tensor> Weights::of(const caffe_proto::Layer& layer) const {
  if (const auto found = blobs_.find(layer.name()); found != blobs_.end()) return found->second;
  return take_tensors({layer.blobs().begin(), layer.blobs().end()}, layer.name());
}

void Weights::misfit(const std::string& layer, const std::string& difference) const {
  if (!name_) {
    fail(ErrorCode::kIo, "layer ", quote(layer),
         " needs weights, but no .caffemodel was given, and none that belongs to the network lies beside it");
  }
  fail(ErrorCode::kInvalidModel, quote(*name_), " does not fit the network at layer ", quote(layer), ": ", difference);
}

}  // namespace oarlock::caffe
