#include "core/import/paddle/program.h"

#include <algorithm>

namespace oarlock::paddle {
namespace {

// The scales here are oneDNN's, which apply to int8 tensors alone.
constexpr std::string_view kInert[] = {
    // clang-format off
    "@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@", "@ENABLE_CACHE_RUNTIME_CONTEXT@",
    "Scale_in", "Scale_in_eltwise", "Scale_out", "Scale_weights", "Scale_x", "Scale_y", "activation_bits", "entry",
    "entry_config", "epmap", "exhaustive_search", "fix_seed", "force_cpu", "force_fp32_output", "fuse_alpha",
    "fuse_beta", "fuse_brelu_threshold", "grad_inplace", "height_sections", "infer_flags", "inplace",
    "is_distributed", "is_sparse", "is_test", "mkldnn_data_type", "momentum", "moving_rate", "name", "onednn_data_type",
    "op_callstack", "op_device", "op_namescope", "op_role", "op_role_var", "out_threshold", "persistable", "place", "place_type",
    "quantization_type", "remote_prefetch", "scale_out", "scale_x", "scale_y", "seed", "skip_eager_deletion_vars", "skip_quant", "slot",
    "stop_gradient", "struct_name", "table_class", "table_names", "trainer_id", "use_addto", "use_cudnn",
    "use_gpudnn", "use_mkldnn", "use_onednn", "use_quantizer", "with_quant_attr", "workspace_size_MB",
    "x_data_format", "y_data_format",
    // clang-format on
};
static_assert(std::ranges::is_sorted(kInert));

}  // namespace

bool is_inert(std::string_view attribute) {
  // Calibration notes the range of each tensor under names such as "Output0_threshold".
  return std::ranges::binary_search(kInert, attribute) || attribute.ends_with("0_threshold");
}

std::optional<DType> element_type(int64_t code) {
  switch (code) {
    case 0:
      return DType::kBool;
    case 1:
      return DType::kInt16;
    case 2:
      return DType::kInt32;
    case 3:
      return DType::kInt64;
    case 4:
      return DType::kFloat16;
    case 5:
      return DType::kFloat32;
    case 6:
      return DType::kFloat64;
    case 20:
      return DType::kUInt8;
    case 21:
      return DType::kInt8;
    case 22:
      return DType::kBFloat16;
    default:
      return std::nullopt;
  }
}

}  // namespace oarlock::paddle
