// paddle_init takes flags as gflags does: -name or --name, then =value, the next argument, or nothing for a boolean.
#include "capi/legacy/flags.h"

#include <algorithm>
#include <charconv>
#include <climits>
#include <ctime>
#include <mutex>
#include <optional>
#include <string_view>

#include "capi/legacy/boundary.h"
#include "paddle/main.h"

namespace oarlock::capi::legacy {
namespace {

// These tuned the legacy engine or its logging.
constexpr std::string_view kIgnoredBooleans[] = {
    "use_mkldnn",      "use_mkl_packed", "use_nnpack",      "rnn_use_batch",    "parallel_nn", "prev_batch_state",
    "show_layer_stat", "logtostderr",    "alsologtostderr", "colorlogtostderr", "log_prefix"};
constexpr std::string_view kIgnoredValues[] = {
    "pool_limit_size", "log_period",      "cudnn_dir",   "cuda_dir",   "warpctc_dir",  "lapack_dir", "log_dir",
    "minloglevel",     "stderrthreshold", "logbuflevel", "logbufsecs", "max_log_size", "v",          "vmodule"};
constexpr std::pair<std::string_view, int Flags::*> kCounts[] = {{"gpu_id", &Flags::gpu_id},
                                                                 {"trainer_count", &Flags::trainer_count},
                                                                 {"seed", &Flags::seed},
                                                                 {"beam_size", &Flags::beam_size}};
constexpr std::pair<std::string_view, uint64_t Limits::*> kLimits[] = {
    {"max_memory_bytes", &Limits::memory_bytes},
    {"max_tensor_bytes", &Limits::tensor_bytes},
    {"max_nodes", &Limits::nodes},
    {"max_nesting", &Limits::nesting},
    {"max_loop_iterations", &Limits::loop_iterations}};
constexpr std::string_view kMissingFlag = "load_missing_parameter_strategy";

bool contains(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_boolean(std::string_view name) { return name == "use_gpu" || contains(kIgnoredBooleans, name); }

bool parse_boolean(std::string_view name, std::string_view value) {
  constexpr std::string_view kTrue[] = {"1", "t", "true", "y", "yes"};
  constexpr std::string_view kFalse[] = {"0", "f", "false", "n", "no"};
  std::string lower(value);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (contains(kTrue, lower)) return true;
  if (contains(kFalse, lower)) return false;
  fail(ErrorCode::kInvalidArgument, "--", name, " must be true or false, not ", quote(value));
}

template <class Integer>
Integer parse_count(std::string_view name, std::string_view value) {
  Integer count = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
  if (error != std::errc() || end != value.data() + value.size() || value.starts_with('-')) {
    fail(ErrorCode::kInvalidArgument, "--", name, " must be a number from 0 up, not ", quote(value));
  }
  return count;
}

oarlock::legacy::Missing parse_missing(std::string_view value) {
  using enum oarlock::legacy::Missing;
  if (value == "fail") return kFail;
  if (value == "rand") return kRandom;
  if (value == "zero") return kZero;
  fail(ErrorCode::kInvalidArgument, "--", kMissingFlag, " must be fail, rand or zero, not ", quote(value));
}

Flags parse(std::span<char*> arguments) {
  Flags flags;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = not_null(arguments[i], "an entry of argv");
    if (!argument.starts_with('-')) {
      fail(ErrorCode::kInvalidArgument, quote(argument), " is not a flag; argv holds flags only, with no program name");
    }
    std::string_view name = argument.substr(argument.starts_with("--") ? 2 : 1);
    std::optional<std::string_view> value;
    if (const size_t equals = name.find('='); equals != name.npos) {
      value = name.substr(equals + 1);
      name = name.substr(0, equals);
    } else if (name.starts_with("no") && is_boolean(name.substr(2))) {
      value = "false";
      name.remove_prefix(2);
    }

    if (is_boolean(name)) {
      const bool is_set = parse_boolean(name, value.value_or("true"));
      if (name == "use_gpu") flags.use_gpu = is_set;
      continue;
    }
    const auto* count = std::ranges::find(kCounts, name, [](const auto& entry) { return entry.first; });
    const bool is_count = count != std::end(kCounts);
    const auto* limit = std::ranges::find(kLimits, name, [](const auto& entry) { return entry.first; });
    const bool is_limit = limit != std::end(kLimits);
    if (!is_count && !is_limit && name != kMissingFlag && !contains(kIgnoredValues, name)) {
      fail(ErrorCode::kInvalidArgument, "unknown flag ", quote(argument));
    }
    if (!value) {
      if (++i == arguments.size()) fail(ErrorCode::kInvalidArgument, "--", name, " needs a value");
      value = not_null(arguments[i], "an entry of argv");
    }
    if (is_count) flags.*count->second = parse_count<int>(name, *value);
    if (is_limit) flags.limits.*limit->second = parse_count<uint64_t>(name, *value);
    if (name == kMissingFlag) flags.missing = parse_missing(*value);
  }
  if (flags.seed == 0) flags.seed = static_cast<int>(std::time(nullptr) % INT_MAX);
  return flags;
}

std::mutex flags_mutex;
constinit std::optional<Flags> process_flags;

}  // namespace

LoadOptions Flags::load_options() const {
  return {.threads = trainer_count, .device = use_gpu ? concat("cuda:", gpu_id) : "cpu", .limits = limits};
}

Flags current_flags() {
  const std::lock_guard lock(flags_mutex);
  return process_flags.value_or(Flags{});
}

}  // namespace oarlock::capi::legacy

using namespace oarlock::capi;
using namespace oarlock::capi::legacy;

paddle_error paddle_init(int argc, char** argv) {
  return guard_legacy([&] {
    const std::lock_guard lock(flags_mutex);
    if (!process_flags) process_flags = parse(array(argv, static_cast<uint64_t>(std::max(argc, 0)), "argv"));
  });
}

paddle_error paddle_init_thread(void) { return kPD_NO_ERROR; }
