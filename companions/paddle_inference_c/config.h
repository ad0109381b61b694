#pragma once

#include <string>
#include <vector>

#include "paddle/oarlock.hpp"
#include "pd_config.h"

// The defaults are those of Paddle Inference.
struct PD_Config {
  std::string folder;
  // Paths, or the files' contents if `from_memory` is set.
  std::string graph;
  std::string weights;
  bool from_memory = false;

  int32_t threads = 1;
  bool bfloat16 = false;
  bool bfloat16_is_confined = false;
  bool gpu = false;
  int32_t gpu_id = 0;
  bool gpu_half = false;
  bool tensorrt = false;
  bool tensorrt_half = false;

  bool xpu = false;
  bool dla = false;
  bool custom_device = false;
  std::string custom_device_type;
  int32_t custom_device_id = 0;

  // Set when a call that returns nothing fails, so that no model is loaded with half of the settings.
  bool has_failed = false;

  // The rest is kept only for the getters.
  bool valid = true;
  bool memory_optim = false;
  bool ir_optim = true;
  bool new_executor = false;
  bool new_ir = false;
  bool fc_padding = true;
  bool onnxruntime = false;
  bool mkldnn = false;
  bool mkldnn_quantizer = false;
  bool mkldnn_int8 = false;
  std::vector<std::string> passes;
  int32_t gpu_pool_mb = 100;
  bool cudnn = false;
  bool multi_stream = false;
  bool dynamic_shapes = false;
  bool tuned_shapes = false;
  bool build_at_runtime = false;
  bool varseqlen = false;
  bool profile = false;
  bool glog_disabled = false;
  bool collects_shapes = false;
  std::string shapes_path;
};

namespace oarlock::inference {

// In Oarlock's terms.
std::string device_of(const PD_Config& config);
const char* precision_of(const PD_Config& config);

Model load(const PD_Config& config);

}  // namespace oarlock::inference
