// What passes between the library and the oneDNN module: plain data and function pointers, since each has a C++
// runtime of its own.
#pragma once

#include <cstddef>
#include <cstdint>

namespace oarlock::onednn {

constexpr uint32_t kTableVersion = 1;
constexpr const char* kEntryName = "oarlock_onednn_table";
constexpr int kMaxSpatialAxes = 3;

enum class Activation : int32_t {
  kNone,
  kClip,
  kLeakyRelu,
  kHardSigmoid,
  kHardSwish,
  kSigmoid,
  kSwish,
  kTanh,
  kGelu,
  kGeluTanh
};

struct Axis {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_begin;
  int64_t pad_end;
};

// output = activation(data * weights + bias + residual), in float32 with the channels last.
struct Problem {
  int32_t spatial_axes;  // None makes it a matrix product, with a row for each of the batch.
  Axis axes[kMaxSpatialAxes];
  int64_t batch;
  int64_t in_channels;
  int64_t out_channels;
  int64_t groups;
  int32_t has_residual;
  Activation activation;
  float alpha;
  float beta;
  int32_t threads;
};

// The host keeps these alive for as long as the layer.
struct Weights {
  const float* values;
  const float* bias;             // Optional.
  int32_t has_inputs_outermost;  // Otherwise [out channels, in channels / groups, kernel...].
  int32_t allows_bf16;
};

struct Call {
  const float* data;
  const float* residual;
  float* output;
  void* scratch;
  // The host's threads.
  const void* workers;
  void (*for_each)(const void* workers, int32_t tasks, void (*task)(const void* job, int32_t index), const void* job);
};

struct Failure {
  char message[256];
};

struct Layer;
struct Primitive;

// Calls that can fail return null or false, and fill in the Failure. All are safe from any thread.
struct Table {
  uint32_t version;
  bool (*has_amx)();
  Layer* (*create_layer)(const Weights* weights, Failure* failure);
  void (*destroy_layer)(Layer* layer);
  Primitive* (*create_primitive)(Layer* layer, const Problem* problem, size_t* scratch_bytes, Failure* failure);
  void (*destroy_primitive)(Primitive* primitive);
  bool (*run)(const Primitive* primitive, const Call* call, Failure* failure);
};

}  // namespace oarlock::onednn
