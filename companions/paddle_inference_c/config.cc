#include "companions/paddle_inference_c/config.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "companions/paddle_inference_c/arrays.h"
#include "companions/paddle_inference_c/boundary.h"

using namespace oarlock::inference;

namespace {

template <class T>
T get(const PD_Config* config, T PD_Config::* field) {
  return config ? config->*field : T();
}

template <class T>
void set(PD_Config* config, T PD_Config::* field, T value) {
  if (config != nullptr) config->*field = value;
}

// For a change that can fail.
template <class Body>
void edit(const char* function, PD_Config* config, const Body& body) {
  if (config == nullptr) return;
  config->has_failed |= !guard(function, [&] {
    body();
    return true;
  });
}

std::string copy_of(const char* buffer, size_t size) {
  return size == 0 ? "" : std::string(not_null(buffer, "a buffer"), size);
}

void forget_files(PD_Config& config) {
  // Assigning would keep the memory.
  std::string().swap(config.graph);
  std::string().swap(config.weights);
}

void leave_memory(PD_Config& config) {
  if (config.from_memory) forget_files(config);
  config.from_memory = false;
}

std::string summary(const PD_Config& config) {
  const std::string model = config.from_memory ? "in memory" : config.folder.empty() ? config.graph : config.folder;
  return std::string("engine: Oarlock ") + paddle_version() + "\nmodel: " + model + "\ndevice: " + device_of(config) +
         "\nprecision: " + precision_of(config) + "\nthreads: " + std::to_string(std::max(config.threads, 1)) + "\n";
}

}  // namespace

PD_Config* PD_ConfigCreate() {
  return guard(__func__, [] { return new PD_Config; });
}

void PD_ConfigDestroy(PD_Config* config) { delete config; }

void PD_ConfigSetModel(PD_Config* config, const char* prog_file_path, const char* params_file_path) {
  PD_ConfigSetProgFile(config, prog_file_path);
  PD_ConfigSetParamsFile(config, params_file_path);
}

void PD_ConfigSetProgFile(PD_Config* config, const char* prog_file_path) {
  edit(__func__, config, [&] {
    leave_memory(*config);
    config->graph = not_null(prog_file_path, "the path");
  });
}

void PD_ConfigSetParamsFile(PD_Config* config, const char* params_file_path) {
  edit(__func__, config, [&] {
    leave_memory(*config);
    config->weights = not_null(params_file_path, "the path");
  });
}

const char* PD_ConfigGetProgFile(PD_Config* config) { return config ? config->graph.c_str() : ""; }

const char* PD_ConfigGetParamsFile(PD_Config* config) { return config ? config->weights.c_str() : ""; }

void PD_ConfigSetModelDir(PD_Config* config, const char* model_dir) {
  edit(__func__, config, [&] {
    leave_memory(*config);
    config->folder = not_null(model_dir, "the path");
  });
}

const char* PD_ConfigGetModelDir(PD_Config* config) { return config ? config->folder.c_str() : ""; }

void PD_ConfigSetModelBuffer(PD_Config* config, const char* prog_buffer, size_t prog_buffer_size,
                             const char* params_buffer, size_t params_buffer_size) {
  edit(__func__, config, [&] {
    config->graph = copy_of(prog_buffer, prog_buffer_size);
    config->weights = copy_of(params_buffer, params_buffer_size);
    config->from_memory = true;
  });
}

PD_Bool PD_ConfigModelFromMemory(PD_Config* config) { return get(config, &PD_Config::from_memory); }

void PD_ConfigPartiallyRelease(PD_Config* config) {
  edit(__func__, config, [&] { forget_files(*config); });
}

void PD_ConfigSetInvalid(PD_Config* config) { set(config, &PD_Config::valid, false); }

PD_Bool PD_ConfigIsValid(PD_Config* config) { return get(config, &PD_Config::valid); }

PD_Cstr* PD_ConfigSummary(PD_Config* config) {
  return guard(__func__, [&] { return make_text(config ? summary(*config) : ""); });
}

void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads) {
  set(config, &PD_Config::threads, threads);
}

int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config) { return get(config, &PD_Config::threads); }

void PD_ConfigEnableMkldnnBfloat16(PD_Config* config) { set(config, &PD_Config::bfloat16, true); }

PD_Bool PD_ConfigMkldnnBfloat16Enabled(PD_Config* config) { return get(config, &PD_Config::bfloat16); }

void PD_ConfigSetBfloat16Op(PD_Config* config, size_t count, const char**) {
  set(config, &PD_Config::bfloat16_is_confined, count != 0);
}

void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t memory_pool_init_size_mb, int32_t device_id,
                           PD_PrecisionType precision) {
  set(config, &PD_Config::gpu, true);
  set(config, &PD_Config::gpu_id, device_id);
  set(config, &PD_Config::gpu_half, precision == PD_PRECISION_HALF);
  set(config, &PD_Config::gpu_pool_mb, static_cast<int32_t>(memory_pool_init_size_mb));
}

void PD_ConfigDisableGpu(PD_Config* config) { set(config, &PD_Config::gpu, false); }

PD_Bool PD_ConfigUseGpu(PD_Config* config) { return get(config, &PD_Config::gpu); }

int32_t PD_ConfigGpuDeviceId(PD_Config* config) { return get(config, &PD_Config::gpu_id); }

void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t, int32_t, int32_t, PD_PrecisionType precision, PD_Bool,
                                   PD_Bool) {
  set(config, &PD_Config::tensorrt, get(config, &PD_Config::gpu));
  set(config, &PD_Config::tensorrt_half, precision == PD_PRECISION_HALF);
}

PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config) { return get(config, &PD_Config::tensorrt); }

void PD_ConfigEnableXpu(PD_Config* config, int32_t, PD_Bool, PD_Bool, const char*, const char*, PD_Bool, PD_Bool) {
  set(config, &PD_Config::xpu, true);
}

PD_Bool PD_ConfigUseXpu(PD_Config* config) { return get(config, &PD_Config::xpu); }

int32_t PD_ConfigXpuDeviceId(PD_Config*) { return 0; }

void PD_ConfigEnableTensorRtDla(PD_Config* config, int32_t) { set(config, &PD_Config::dla, true); }

PD_Bool PD_ConfigTensorRtDlaEnabled(PD_Config* config) { return get(config, &PD_Config::dla); }

void PD_ConfigEnableCustomDevice(PD_Config* config, char* device_type, int32_t device_id, PD_PrecisionType) {
  set(config, &PD_Config::custom_device, true);
  set(config, &PD_Config::custom_device_id, device_id);
  edit(__func__, config, [&] { config->custom_device_type = not_null(device_type, "the type"); });
}

PD_Bool PD_ConfigUseCustomDevice(PD_Config* config) { return get(config, &PD_Config::custom_device); }

int32_t PD_ConfigCustomDeviceId(PD_Config* config) { return get(config, &PD_Config::custom_device_id); }

char* PD_ConfigCustomDeviceType(PD_Config* config) {
  const char* type = config ? config->custom_device_type.c_str() : "";
  const size_t size = std::strlen(type) + 1;
  void* copy = std::malloc(size);
  return static_cast<char*>(copy ? std::memcpy(copy, type, size) : nullptr);
}

void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on) { set(config, &PD_Config::memory_optim, on != 0); }

PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config) { return get(config, &PD_Config::memory_optim); }

void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on) { set(config, &PD_Config::ir_optim, on != 0); }

PD_Bool PD_ConfigIrOptim(PD_Config* config) { return get(config, &PD_Config::ir_optim); }

void PD_ConfigEnableNewExecutor(PD_Config* config, PD_Bool on) { set(config, &PD_Config::new_executor, on != 0); }

PD_Bool PD_ConfigNewExecutorEnabled(PD_Config* config) { return get(config, &PD_Config::new_executor); }

void PD_ConfigEnableNewIR(PD_Config* config, PD_Bool on) { set(config, &PD_Config::new_ir, on != 0); }

PD_Bool PD_ConfigNewIREnabled(PD_Config* config) { return get(config, &PD_Config::new_ir); }

void PD_ConfigDisableFCPadding(PD_Config* config) { set(config, &PD_Config::fc_padding, false); }

PD_Bool PD_ConfigUseFcPadding(PD_Config* config) { return get(config, &PD_Config::fc_padding); }

void PD_ConfigEnableONNXRuntime(PD_Config* config) { set(config, &PD_Config::onnxruntime, true); }

void PD_ConfigDisableONNXRuntime(PD_Config* config) { set(config, &PD_Config::onnxruntime, false); }

PD_Bool PD_ConfigONNXRuntimeEnabled(PD_Config* config) { return get(config, &PD_Config::onnxruntime); }

void PD_ConfigEnableMKLDNN(PD_Config* config) { set(config, &PD_Config::mkldnn, true); }

PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config) { return get(config, &PD_Config::mkldnn); }

void PD_ConfigEnableMkldnnQuantizer(PD_Config* config) { set(config, &PD_Config::mkldnn_quantizer, true); }

PD_Bool PD_ConfigMkldnnQuantizerEnabled(PD_Config* config) { return get(config, &PD_Config::mkldnn_quantizer); }

void PD_ConfigEnableMkldnnInt8(PD_Config* config) { set(config, &PD_Config::mkldnn_int8, true); }

PD_Bool PD_ConfigMkldnnInt8Enabled(PD_Config* config) { return get(config, &PD_Config::mkldnn_int8); }

void PD_ConfigAppendPass(PD_Config* config, const char* pass) { PD_ConfigInsertPass(config, SIZE_MAX, pass); }

void PD_ConfigInsertPass(PD_Config* config, size_t index, const char* pass) {
  edit(__func__, config, [&] {
    const auto place = static_cast<ptrdiff_t>(std::min(index, config->passes.size()));
    config->passes.emplace(config->passes.begin() + place, not_null(pass, "the pass"));
  });
}

void PD_ConfigDeletePass(PD_Config* config, const char* pass) {
  edit(__func__, config, [&] { std::erase(config->passes, not_null(pass, "the pass")); });
}

PD_OneDimArrayCstr* PD_ConfigAllPasses(PD_Config* config) {
  return guard(__func__, [&] { return make_texts(get(config, &PD_Config::passes)); });
}

int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config) { return get(config, &PD_Config::gpu_pool_mb); }

float PD_ConfigFractionOfGpuMemoryForPool(PD_Config*) { return 0; }

void PD_ConfigEnableCudnn(PD_Config* config) { set(config, &PD_Config::cudnn, get(config, &PD_Config::gpu)); }

PD_Bool PD_ConfigCudnnEnabled(PD_Config* config) { return get(config, &PD_Config::cudnn); }

void PD_ConfigEnableGpuMultiStream(PD_Config* config) { set(config, &PD_Config::multi_stream, true); }

PD_Bool PD_ConfigThreadLocalStreamEnabled(PD_Config* config) { return get(config, &PD_Config::multi_stream); }

void PD_ConfigSetTrtDynamicShapeInfo(PD_Config* config, size_t count, const char**, size_t*, int32_t**, int32_t**,
                                     int32_t**, PD_Bool) {
  // PaddleSharp passes a count that is larger than its arrays, so they must not be read.
  set(config, &PD_Config::dynamic_shapes, count != 0);
}

PD_Bool PD_ConfigTensorRtDynamicShapeEnabled(PD_Config* config) { return get(config, &PD_Config::dynamic_shapes); }

void PD_ConfigEnableTunedTensorRtDynamicShape(PD_Config* config, const char* shape_range_info_path,
                                              PD_Bool allow_build_at_runtime) {
  set(config, &PD_Config::tuned_shapes, true);
  set(config, &PD_Config::build_at_runtime, allow_build_at_runtime != 0);
  edit(__func__, config, [&] { config->shapes_path = not_null(shape_range_info_path, "the path"); });
}

PD_Bool PD_ConfigTunedTensorRtDynamicShape(PD_Config* config) { return get(config, &PD_Config::tuned_shapes); }

PD_Bool PD_ConfigTrtAllowBuildAtRuntime(PD_Config* config) { return get(config, &PD_Config::build_at_runtime); }

void PD_ConfigEnableVarseqlen(PD_Config* config) { set(config, &PD_Config::varseqlen, true); }

PD_Bool PD_ConfigTensorRtOssEnabled(PD_Config* config) { return get(config, &PD_Config::varseqlen); }

void PD_ConfigEnableProfile(PD_Config* config) { set(config, &PD_Config::profile, true); }

PD_Bool PD_ConfigProfileEnabled(PD_Config* config) { return get(config, &PD_Config::profile); }

void PD_ConfigDisableGlogInfo(PD_Config* config) { set(config, &PD_Config::glog_disabled, true); }

PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config) { return get(config, &PD_Config::glog_disabled); }

void PD_ConfigCollectShapeRangeInfo(PD_Config* config, const char* shape_range_info_path) {
  set(config, &PD_Config::collects_shapes, true);
  edit(__func__, config, [&] { config->shapes_path = not_null(shape_range_info_path, "the path"); });
}

const char* PD_ConfigShapeRangeInfoPath(PD_Config* config) { return config ? config->shapes_path.c_str() : ""; }

PD_Bool PD_ConfigShapeRangeInfoCollected(PD_Config* config) { return get(config, &PD_Config::collects_shapes); }

// Switches with no effect and no getter.
void PD_ConfigSwitchIrDebug(PD_Config*, PD_Bool) {}
void PD_ConfigUseOptimizedModel(PD_Config*, PD_Bool) {}
void PD_ConfigSetOptimCacheDir(PD_Config*, const char*) {}
void PD_ConfigEnableORTOptimization(PD_Config*) {}
void PD_ConfigSetMkldnnCacheCapacity(PD_Config*, int32_t) {}
void PD_ConfigSetMkldnnOp(PD_Config*, size_t, const char**) {}
void PD_ConfigSetExecStream(PD_Config*, void*) {}
void PD_ConfigDisableTensorRtOPs(PD_Config*, size_t, const char**) {}
