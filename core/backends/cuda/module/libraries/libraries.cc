#include "core/backends/cuda/module/libraries/libraries.h"

#include <algorithm>
#include <string_view>

#include "core/base/checked.h"

namespace oarlock::cuda {
namespace {

// Below these, launches and memory traffic take the time, and the module's kernels fuse more and start sooner.
constexpr double kLeastMultiplications = 1 << 29;
constexpr int kLeastRows = 512;
constexpr int kLeastDepth = 256;
constexpr int kLeastOutputs = 64;
// cuDNN takes 4 to 13 ms over each new shape of a layer, and OCR brings new shapes with every image.
constexpr int kLeastImages = 8;
// The recurrent kernel reads all weights in each step, on one multiprocessor for each sequence. With this many, that
// takes longer than launching a product.
constexpr double kLeastRecurrentReads = 1 << 19;

// On Hopper the module's kernels keep up with the libraries, except in tf32.
bool is_large(const Card& card, Math math, double multiplications, double depth, int outputs) {
  return (!card.warpgroup || math == Math::kTf32) && multiplications >= kLeastMultiplications && depth >= kLeastDepth &&
         outputs >= kLeastOutputs;
}

bool is_same(const Step& a, const Step& b) {
  if (a.kind != b.kind) return false;
  if (a.kind == Step::kProduct) return a.product == b.product;
  return a.kind == Step::kConvolution ? a.convolution == b.convolution : a.recurrent == b.recurrent;
}

}  // namespace

LibraryUse parse_library_use(const char* setting) {
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty() || text == "auto") return LibraryUse::kAuto;
  if (text == "never") return LibraryUse::kNever;
  if (text == "always") return LibraryUse::kAlways;
  throw ModuleError("OARLOCK_CUDA_LIBRARIES must be auto, never or always");
}

bool is_better_in_library(const Card& card, const Request& request) {
  const Step& step = request.step;
  if (step.kind == Step::kRecurrent) {
    const Recurrent& layer = step.recurrent;
    return 1.0 * layer.gates * layer.units * layer.units * ceil_div(layer.batch, card.multiprocessors) >=
           kLeastRecurrentReads;
  }
  if (request.images > 0 && request.images < kLeastImages) return false;
  if (step.kind == Step::kProduct) {
    const Product& product = step.product;
    const double rows = 1.0 * product.groups * product.rows;
    return rows >= kLeastRows &&
           is_large(card, product.math, rows * product.depth * product.outputs, product.depth, product.outputs);
  }
  const Convolution& convolution = step.convolution;
  double depth = convolution.channels;
  for (int i = 0; i < convolution.rank; ++i) depth *= convolution.axes[i].kernel;
  return convolution.groups == 1 && !convolution.transposed &&
         is_large(card, convolution.math, convolution.multiplications(), depth, convolution.outputs);
}

Answer ModuleLibraries::plan(const Request& request) {
  if (use_ == LibraryUse::kNever) return {};
  const bool is_cudnn = request.step.kind == Step::kConvolution;
  bool& is_lacking = is_cudnn ? lacks_cudnn_ : lacks_cublaslt_;
  const bool is_optional = use_ == LibraryUse::kAuto && request.has_kernel;
  if (is_optional && (is_lacking || !is_better_in_library(card_, request))) return {};
  try {
    ModuleCall& call = find_or_make(request.step);
    return {&call, call.workspace_bytes()};
  } catch (const ModuleError& error) {
    is_lacking = is_cudnn ? !cudnn_ : !cublaslt_;
    const bool is_declined = !is_lacking && dynamic_cast<const Declined*>(&error) != nullptr;
    if (is_optional || is_declined) return without_library(error.what());
    if (request.has_kernel || !is_lacking) throw;
    throw ModuleError(std::string(error.what()) + ". The GPU needs it for " +
                          (request.step.kind == Step::kRecurrent ? "a recurrent layer this wide" : "3-D convolutions") +
                          "; OARLOCK_CUDA_LIBRARIES=never uses the CPU instead",
                      error.out_of_memory);
  }
}

void ModuleLibraries::release(const ModuleCall* call) {
  const auto found =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.call.get() == call; });
  if (--found->users == 0) entries_.erase(found);
}

ModuleCall& ModuleLibraries::find_or_make(const Step& step) {
  for (Entry& entry : entries_) {
    if (!is_same(entry.step, step)) continue;
    ++entry.users;
    return *entry.call;
  }
  std::unique_ptr<ModuleCall> call;
  if (step.kind == Step::kConvolution) {
    if (!cudnn_) {
      const Symbols symbols = open_(Library::kCudnn);
      // Some of cuDNN's engines open cuBLASLt themselves, and end the process if it is not there.
      open_(Library::kCublasLt);
      cudnn_.emplace(symbols);
    }
    call = cudnn_->plan(step.convolution);
  } else {
    if (!cublaslt_) cublaslt_.emplace(open_(Library::kCublasLt));
    call = step.kind == Step::kProduct ? cublaslt_->plan(step.product) : cublaslt_->plan(step.recurrent);
  }
  entries_.push_back({step, std::move(call), 1});
  return *entries_.back().call;
}

// Layers repeat, and once is enough.
Answer ModuleLibraries::without_library(const std::string& reason) {
  if (reason == remark_) return {};
  remark_ = reason;
  return {.remark = remark_.c_str()};
}

}  // namespace oarlock::cuda
