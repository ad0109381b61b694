#include "core/import/legacy/parameters.h"

#include <random>

#include "core/base/checked.h"
#include "core/import/legacy/layer.h"
#include "core/import/legacy/tar.h"

namespace oarlock::legacy {
namespace {

struct Header {
  int32_t format;  // 1 marks an MKL-DNN weight, which upstream reads like any other.
  uint32_t value_bytes;
  uint64_t count;
};

int64_t dense_size(const proto::ParameterConfig& config) {
  if (!config.is_sparse()) return to_size(config.size());
  require(config.dims_size() == 2, "sparse parameter ", quote(config.name()), " needs two dims");
  return checked_mul(to_size(config.dims(0)), to_size(config.dims(1)));
}

// One parameter's bytes, with its header checked against the config and the blob.
class Record {
 public:
  Record(const proto::ParameterConfig& config, const Blob& blob) : config_(config), blob_(blob) {
    expect(blob.size() >= sizeof(Header), "is truncated");
    header_ = blob.number_at<Header>(0);
    expect((header_.format == 0 || header_.format == 1) && (header_.value_bytes == 4 || header_.value_bytes == 8),
           "does not start as a parameter does");
    const auto wanted = static_cast<uint64_t>(dense_size(config));
    expect(is_compressed() ? header_.count <= wanted : header_.count == wanted,
           concat("has ", header_.count, " values, but the config says ", wanted));
    expect(header_.count <= blob.size() && size() <= blob.size(), "is truncated");
  }

  uint64_t size() const { return values_end() + (is_compressed() ? 4 * (header_.count + lines() + 1) : 0); }
  std::string bytes() const { return blob_.head(checked_size(static_cast<int64_t>(size()))); }

  Tensor read() const {
    const bool is_double = header_.value_bytes == 8;
    const Tensor stored = read_array(is_double ? DType::kFloat64 : DType::kFloat32, sizeof(Header), header_.count);
    const Tensor values = is_double ? Tensor(DType::kFloat32, stored.shape()) : stored;
    if (is_double) {
      std::ranges::transform(stored.values<double>(), values.data<float>(),
                             [](double x) { return static_cast<float>(x); });
    }
    return is_compressed() ? expand(values) : values;
  }

 private:
  void expect(bool condition, std::string_view problem) const {
    require(condition, "parameter ", quote(config_.name()), " in ", quote(blob_.name()), ' ', problem);
  }

  bool is_compressed() const { return config_.is_sparse() && !config_.need_compact(); }
  bool is_by_column() const { return config_.format() == "csc"; }
  uint64_t lines() const { return config_.dims(is_by_column() ? 1 : 0); }
  uint64_t values_end() const { return sizeof(Header) + header_.count * header_.value_bytes; }

  Tensor read_array(DType dtype, uint64_t offset, uint64_t count) const {
    const Tensor array(dtype, {static_cast<int64_t>(count)});
    blob_.read(offset, {array.data<std::byte>(), array.bytes()});
    return array;
  }

  Tensor expand(const Tensor& values) const {
    const Tensor arrays = read_array(DType::kUInt32, values_end(), header_.count + lines() + 1);
    const uint32_t* offsets = arrays.data<uint32_t>() + (is_by_column() ? header_.count : 0);
    const uint32_t* indices = arrays.data<uint32_t>() + (is_by_column() ? 0 : lines() + 1);
    const uint64_t line_length = config_.dims(is_by_column() ? 0 : 1);
    const Tensor dense = Tensor::zeros(DType::kFloat32, {dense_size(config_)});
    for (uint64_t line = 0; line < lines(); ++line) {
      if (offsets[line] > offsets[line + 1] || offsets[line + 1] > header_.count) expect(false, "has damaged offsets");
      for (uint32_t i = offsets[line]; i < offsets[line + 1]; ++i) {
        if (indices[i] >= line_length) expect(false, "has an index outside its matrix");
        const uint64_t place = is_by_column() ? indices[i] * lines() + line : line * line_length + indices[i];
        dense.data<float>()[place] += values.data<float>()[i];
      }
    }
    return dense;
  }

  const proto::ParameterConfig& config_;
  Blob blob_;
  Header header_{};
};

// Hands out the records in the config's order.
class RecordSource {
 public:
  explicit RecordSource(const ModelFiles& files) : files_(files), is_merged_(is_merged(files.graph())) {
    if (is_merged_ && files.weights()) {
      fail(ErrorCode::kInvalidArgument, quote(files.graph().name()), " is a merged model, which holds its own weights");
    }
    if (is_merged_) offset_ = sizeof(uint64_t) + config_of(files.graph()).size();
    if (files.weights()) tar_.emplace(*files.weights());
  }

  Record next(const proto::ParameterConfig& config) {
    if (!is_merged_) return {config, tar_ ? tar_->member(config.name()) : files_.named(config.name())};
    const Blob& merged = files_.graph();
    const Record record(config, merged.slice(offset_, merged.size() - offset_, merged.name()));
    offset_ += record.size();
    return record;
  }

 private:
  const ModelFiles& files_;
  bool is_merged_;
  uint64_t offset_ = 0;
  std::optional<Tar> tar_;
};

Tensor draw(const proto::ParameterConfig& config, std::mt19937& engine) {
  const Tensor values(DType::kFloat32, {dense_size(config)});
  std::normal_distribution<float> normal;
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (float& value : values.values<float>()) {
    const float deviation = config.initial_strategy() == 1 ? uniform(engine) : normal(engine);
    value = static_cast<float>(config.initial_mean() + config.initial_std() * deviation);
  }
  return values;
}

}  // namespace

bool is_merged(const Blob& blob) {
  // A config is far shorter than 4 GB, and a text file has no zero bytes.
  constexpr uint64_t kStart = sizeof(uint64_t);
  return blob.size() > kStart && blob.number_at<uint64_t>(0) <= INT32_MAX &&
         is_config(blob.slice(kStart, blob.size() - kStart, {}));
}

Blob config_of(const Blob& blob) {
  return is_merged(blob) ? blob.slice(sizeof(uint64_t), blob.number_at<uint64_t>(0), blob.name()) : blob;
}

Parameters read_parameters(const Topology& topology, const ModelFiles& files, Missing missing, uint32_t seed) {
  RecordSource source(files);
  std::mt19937 engine(seed);
  Parameters parameters;
  for (const auto& config : topology.config().parameters()) {
    try {
      parameters.push_back(source.next(config).read());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kIo || missing == Missing::kFail) throw;
      parameters.push_back(missing == Missing::kZero ? Tensor::zeros(DType::kFloat32, {dense_size(config)})
                                                     : draw(config, engine));
    }
  }
  return parameters;
}

Parameters random_parameters(const Topology& topology, uint32_t seed) {
  std::mt19937 engine(seed);
  Parameters parameters;
  for (const auto& config : topology.config().parameters()) parameters.push_back(draw(config, engine));
  return parameters;
}

void write_merged(const ModelFiles& files, FunctionRef<void(std::span<const std::byte>)> sink) {
  const auto write = [&](const std::string& bytes) { sink(std::as_bytes(std::span(bytes))); };
  const Topology topology(config_of(files.graph()));
  const std::string config = topology.serialize();
  const uint64_t size = config.size();
  sink(std::as_bytes(std::span(&size, 1)));
  write(config);
  RecordSource source(files);
  for (const auto& parameter : topology.config().parameters()) write(source.next(parameter).bytes());
}

}  // namespace oarlock::legacy
