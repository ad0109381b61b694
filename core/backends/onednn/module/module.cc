// The oneDNN module: convolution and matmul with post-ops, on the host's threads.
#include <cstdio>
#include <memory>
#include <mutex>
#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <vector>

#include "core/backends/onednn/table.h"
#include "oarlock_onednn_export.h"

namespace oarlock::onednn {

struct Layer {
  Weights weights;
  std::mutex mutex;
  std::vector<dnnl::memory> packings;  // Primitives for different shapes mostly want the same one.
};

struct Primitive {
  dnnl::primitive primitive;
  dnnl::primitive_desc description;
  dnnl::memory weights;
  dnnl::memory bias;
  bool has_residual = false;
  int threads = 1;
};

namespace {

using dnnl::memory;

// Plans hold their own primitives, so this bounds only those that no plan uses any longer.
constexpr int kCachedPrimitives = 256;
constexpr size_t kPackingsKept = 4;

const dnnl::engine& engine() {
  static const dnnl::engine* const kEngine = [] {
    dnnl::set_primitive_cache_capacity(kCachedPrimitives);
    return new dnnl::engine(dnnl::engine::kind::cpu, 0);  // Models may outlive static objects.
  }();
  return *kEngine;
}

class HostThreads : public dnnl::threadpool_interop::threadpool_iface {
 public:
  HostThreads(const Call* call, int threads) : call_(call), threads_(threads) {}

  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return is_in_parallel_; }
  uint64_t get_flags() const override { return 0; }
  void wait() override {}

  void parallel_for(int tasks, const std::function<void(int, int)>& task) override {
    const auto run = [&](int32_t index) { task(index, tasks); };
    if (call_ == nullptr || is_in_parallel_) {
      for (int index = 0; index < tasks; ++index) run(index);
      return;
    }
    is_in_parallel_ = true;
    call_->for_each(
        call_->workers, tasks, [](const void* job, int32_t index) { (*static_cast<decltype(&run)>(job))(index); },
        &run);
    is_in_parallel_ = false;
  }

 private:
  const Call* call_;
  int threads_;
  bool is_in_parallel_ = false;
};

template <class Work>
auto guarded(Failure* failure, const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    std::snprintf(failure->message, sizeof(failure->message), "%s", error.what());
    return {};
  }
}

memory::desc floats(const memory::dims& dims, memory::format_tag layout) {
  return {dims, memory::data_type::f32, layout};
}

memory::desc row_major(const memory::dims& dims) {
  memory::dims strides(dims.size(), 1);
  for (size_t axis = dims.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * dims[axis];
  return {dims, memory::data_type::f32, strides};
}

// oneDNN only reads its inputs, but has no type for saying so.
memory wrap(const memory::desc& description, const void* data) {
  return {description, engine(), const_cast<void*>(data)};
}

memory::dims along_axes(const Problem& problem, int64_t Axis::* field, memory::dims lead = {}) {
  for (int axis = 0; axis < problem.spatial_axes; ++axis) lead.push_back(problem.axes[axis].*field);
  return lead;
}

memory::desc image(const Problem& problem, int64_t channels, int64_t Axis::* size) {
  using enum memory::format_tag;
  constexpr memory::format_tag kChannelsLast[] = {nc, nwc, nhwc, ndhwc};
  return floats(along_axes(problem, size, {problem.batch, channels}), kChannelsLast[problem.spatial_axes]);
}

dnnl::primitive_attr attributes_of(const Problem& problem, const Weights& weights, const memory::desc& output) {
  using enum dnnl::algorithm;
  constexpr dnnl::algorithm kAlgorithms[] = {
      undef,         eltwise_clip, eltwise_relu,     eltwise_hardsigmoid, eltwise_hardswish, eltwise_logistic,
      eltwise_swish, eltwise_tanh, eltwise_gelu_erf, eltwise_gelu_tanh};
  dnnl::post_ops epilogue;
  if (problem.has_residual != 0) epilogue.append_binary(binary_add, output);
  if (problem.activation != Activation::kNone) {
    epilogue.append_eltwise(kAlgorithms[static_cast<size_t>(problem.activation)], problem.alpha, problem.beta);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(epilogue);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(weights.allows_bf16 != 0 ? dnnl::fpmath_mode::bf16 : dnnl::fpmath_mode::strict);
  return attributes;
}

memory::desc stored_weights(const Problem& problem, const Weights& weights) {
  if (problem.spatial_axes == 0) {
    return floats({problem.in_channels, problem.out_channels},
                  weights.has_inputs_outermost != 0 ? memory::format_tag::ab : memory::format_tag::ba);
  }
  memory::dims lead = {problem.out_channels / problem.groups, problem.in_channels / problem.groups};
  if (problem.groups > 1) lead.insert(lead.begin(), problem.groups);
  return row_major(along_axes(problem, &Axis::kernel, lead));
}

memory packed_weights(Layer& layer, const memory::desc& stored, const memory::desc& wanted) {
  memory original = wrap(stored, layer.weights.values);
  if (wanted == stored) return original;
  const std::scoped_lock lock(layer.mutex);
  for (const memory& packing : layer.packings) {
    if (packing.get_desc() == wanted) return packing;
  }
  memory packing(wanted, engine());
  HostThreads caller(nullptr, 1);
  dnnl_threadpool_interop_set_max_concurrency(1);
  dnnl::reorder(original, packing).execute(dnnl::threadpool_interop::make_stream(engine(), &caller), original, packing);
  if (layer.packings.size() == kPackingsKept) layer.packings.erase(layer.packings.begin());
  return layer.packings.emplace_back(packing);
}

std::unique_ptr<Primitive> make_primitive(Layer& layer, const Problem& problem) {
  const memory::desc data = image(problem, problem.in_channels, &Axis::input);
  const memory::desc output = image(problem, problem.out_channels, &Axis::output);
  const memory::desc stored = stored_weights(problem, layer.weights);
  const memory::desc weights = floats(stored.get_dims(), memory::format_tag::any);
  const bool is_matmul = problem.spatial_axes == 0;
  memory::desc bias;
  if (layer.weights.bias != nullptr) {
    bias = row_major(is_matmul ? memory::dims{1, problem.out_channels} : memory::dims{problem.out_channels});
  }
  const dnnl::primitive_attr attributes = attributes_of(problem, layer.weights, output);

  auto made = std::make_unique<Primitive>();
  dnnl_threadpool_interop_set_max_concurrency(problem.threads);
  if (is_matmul) {
    made->description = dnnl::matmul::primitive_desc(engine(), data, weights, bias, output, attributes);
  } else {
    memory::dims gaps = along_axes(problem, &Axis::dilation);
    for (int64_t& gap : gaps) --gap;
    made->description = dnnl::convolution_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, data, weights, bias, output,
        along_axes(problem, &Axis::stride), gaps, along_axes(problem, &Axis::pad_begin),
        along_axes(problem, &Axis::pad_end), attributes);
  }
  made->primitive = dnnl::primitive(made->description);
  made->weights = packed_weights(layer, stored, made->description.weights_desc());
  made->bias = wrap(bias, layer.weights.bias);
  made->has_residual = problem.has_residual != 0;
  made->threads = problem.threads;
  return made;
}

bool execute(const Primitive& made, const Call& call) {
  const dnnl::primitive_desc& description = made.description;
  std::unordered_map<int, memory> arguments = {
      {DNNL_ARG_SRC, wrap(description.src_desc(), call.data)},
      {DNNL_ARG_WEIGHTS, made.weights},
      {DNNL_ARG_BIAS, made.bias},
      {DNNL_ARG_DST, wrap(description.dst_desc(), call.output)},
      {DNNL_ARG_SCRATCHPAD, wrap(description.scratchpad_desc(), call.scratch)}};
  if (made.has_residual) {
    arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] = wrap(description.dst_desc(), call.residual);
  }
  HostThreads threads(&call, made.threads);
  made.primitive.execute(dnnl::threadpool_interop::make_stream(engine(), &threads), arguments);
  return true;
}

bool has_amx() { return (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core_amx) == dnnl_cpu_isa_avx512_core_amx; }

Layer* create_layer(const Weights* weights, Failure* failure) {
  return guarded(failure, [&] { return new Layer{*weights, {}, {}}; });
}

Primitive* create_primitive(Layer* layer, const Problem* problem, size_t* scratch_bytes, Failure* failure) {
  return guarded(failure, [&] {
    std::unique_ptr<Primitive> made = make_primitive(*layer, *problem);
    *scratch_bytes = made->description.scratchpad_desc().get_size();
    return made.release();
  });
}

bool run(const Primitive* primitive, const Call* call, Failure* failure) {
  return guarded(failure, [&] { return execute(*primitive, *call); });
}

constexpr Table kTable = {kTableVersion,
                          has_amx,
                          create_layer,
                          [](Layer* layer) { delete layer; },
                          create_primitive,
                          [](Primitive* primitive) { delete primitive; },
                          run};

}  // namespace
}  // namespace oarlock::onednn

extern "C" OARLOCK_ONEDNN_EXPORT const oarlock::onednn::Table* oarlock_onednn_table() {
  return &oarlock::onednn::kTable;
}
