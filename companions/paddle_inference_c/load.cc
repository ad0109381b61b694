// From a config to a model.
#include <algorithm>
#include <filesystem>

#ifdef _WIN32
#include <windows.h>
#endif

#include "companions/paddle_inference_c/boundary.h"
#include "companions/paddle_inference_c/config.h"

namespace oarlock::inference {
namespace {

namespace fs = std::filesystem;

// Paddle opens files with the narrow calls, so on Windows its callers pass the ANSI code page.
fs::path native_path(const std::string& path) {
#ifdef _WIN32
  std::wstring wide(path.size(), 0);
  const int size = static_cast<int>(path.size());
  wide.resize(static_cast<size_t>(MultiByteToWideChar(CP_ACP, 0, path.data(), size, wide.data(), size)));
  return wide;
#else
  return path;
#endif
}

std::string utf8(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

void refuse_missing_hardware(const PD_Config& config) {
  const auto lacks = [](const std::string& what) { refuse("Oarlock runs on the CPU and CUDA, and not on " + what); };
  if (config.xpu) lacks("an XPU");
  if (config.custom_device) lacks("the custom device '" + config.custom_device_type + "'");
  if (config.dla && config.gpu && config.tensorrt) lacks("a DLA");
}

Model load_files(const PD_Config& config, const ModelOptions& options) {
  if (!config.folder.empty()) return Model(utf8(native_path(config.folder)), options);
  if (config.graph.empty()) refuse("the config names no model");
  const fs::path graph = native_path(config.graph);
  if (config.weights.empty()) return Model(utf8(graph), options);
  std::error_code unreadable;
  if (!fs::is_directory(graph, unreadable)) return Model(utf8(graph), utf8(native_path(config.weights)), options);
  const auto file = [&](const char* extension) { return graph / native_path(config.weights + extension); };
  return Model(utf8(file(fs::exists(file(".json"), unreadable) ? ".json" : ".pdmodel")), options);
}

}  // namespace

std::string device_of(const PD_Config& config) { return config.gpu ? "cuda:" + std::to_string(config.gpu_id) : "cpu"; }

const char* precision_of(const PD_Config& config) {
  if (config.gpu) return config.gpu_half || (config.tensorrt && config.tensorrt_half) ? "fp16" : "fp32";
  return config.bfloat16 && !config.bfloat16_is_confined ? "bf16" : "fp32";
}

Model load(const PD_Config& config) {
  if (config.has_failed) refuse("an earlier call on this config failed");
  refuse_missing_hardware(config);
  const std::string device = device_of(config);
  ModelOptions options;
  options.threads = std::max(config.threads, 1);
  options.device = device.c_str();
  options.precision = precision_of(config);
  if (!config.from_memory) return load_files(config, options);
  const char* weights = config.weights.empty() ? nullptr : config.weights.data();
  return Model::from_memory(config.graph.data(), config.graph.size(), weights, config.weights.size(), options);
}

}  // namespace oarlock::inference
