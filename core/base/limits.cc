#include "core/base/limits.h"

#include <algorithm>
#include <utility>

#include "core/base/cores.h"
#include "core/base/error.h"

namespace oarlock {
namespace {

// Enough for any real model's functions, yet reached in a fraction of a second by a file that doubles and redoubles.
constexpr uint64_t kNodesForAnyFile = 250'000;
// A node and its value, with the copies that a pass makes of them.
constexpr uint64_t kBytesPerNode = 1024;
constexpr uint64_t kDefaultNesting = 64;
constexpr uint64_t kDefaultLoopIterations = 10'000'000;
// More than any machine has, and small enough that sums of sizes cannot overflow.
constexpr uint64_t kMostBytes = uint64_t{1} << 48;

thread_local LimitScope* current_scope = nullptr;

uint64_t saturating_mul(uint64_t a, uint64_t b) {
  const bool both_small = ((a | b) >> 32) == 0;  // Spares planning a division.
  return both_small || a == 0 || b <= UINT64_MAX / a ? a * b : UINT64_MAX;
}

uint64_t most_nodes(const Limits& limits, uint64_t graph_bytes) {
  return limits.nodes != 0 ? limits.nodes : kNodesForAnyFile + graph_bytes;
}

}  // namespace

Budget::Budget(const Limits& limits) : limits_(limits) {
  limits_.memory_bytes = std::min(limits.memory_bytes != 0 ? limits.memory_bytes : available_memory(), kMostBytes);
  limits_.tensor_bytes = std::min(limits.tensor_bytes != 0 ? limits.tensor_bytes : limits_.memory_bytes, kMostBytes);
  if (limits.nesting == 0) limits_.nesting = kDefaultNesting;
  if (limits.loop_iterations == 0) limits_.loop_iterations = kDefaultLoopIterations;
}

LimitScope::LimitScope(Budget& budget) : budget_(budget), outer_(std::exchange(current_scope, this)) {}

LimitScope::LimitScope(Budget& budget, uint64_t graph_bytes) : LimitScope(budget) {
  is_import_ = true;
  most_nodes_ = most_nodes(budget.limits(), graph_bytes);
}

LimitScope::LimitScope(const Limits& limits, uint64_t graph_bytes)
    : own_budget_(std::make_shared<Budget>(limits)),
      budget_(*own_budget_),
      outer_(std::exchange(current_scope, this)),
      most_nodes_(most_nodes(limits, graph_bytes)),
      is_import_(true) {}

LimitScope::~LimitScope() { current_scope = outer_; }

Charge::Charge(Charge&& other) noexcept : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}

void Charge::add(uint64_t count, uint64_t bytes_each) {
  if (!budget_) {
    if (current_scope == nullptr) return;
    budget_ = current_scope->budget_.shared_from_this();
  }
  const uint64_t bytes = saturating_mul(count, bytes_each);
  const uint64_t limit = budget_->limits_.memory_bytes;
  uint64_t held = budget_->held_bytes();
  do {
    if (bytes > limit - held) {
      fail(ErrorCode::kOutOfMemory, "out of memory: the model holds ", held, " bytes and asks for ", bytes,
           " more, but max_memory_bytes is ", limit);
    }
  } while (!budget_->held_bytes_.compare_exchange_weak(held, held + bytes, std::memory_order_relaxed));
  bytes_ += bytes;
}

void Charge::release() {
  if (!budget_) return;
  budget_->held_bytes_.fetch_sub(std::exchange(bytes_, 0), std::memory_order_relaxed);
  budget_.reset();
}

Nesting::Nesting() : scope_(current_scope) {
  if (scope_ == nullptr) return;
  if (const uint64_t limit = scope_->budget_.limits().nesting; scope_->depth_ > limit) {
    fail(ErrorCode::kInvalidModel, "subgraphs or function calls are recursive or nested too deeply: max_nesting is ",
         limit);
  }
  ++scope_->depth_;
}

Nesting::~Nesting() {
  if (scope_ != nullptr) --scope_->depth_;
}

void check_tensor_size(DType dtype, const Shape& shape) {
  if (current_scope == nullptr) return;
  uint64_t bytes = size_of(dtype);
  for (const int64_t dim : shape) bytes = saturating_mul(bytes, static_cast<uint64_t>(std::max<int64_t>(dim, 1)));
  if (const uint64_t limit = current_scope->budget_.limits().tensor_bytes; bytes > limit) {
    fail(ErrorCode::kOutOfMemory, "a tensor of ", dtype, ' ', shape, " is too large: max_tensor_bytes is ", limit);
  }
}

// Unpacking and scaling 4-bit weights takes about 20 elements of work for each byte.
void bound_folding(uint64_t weight_bytes) {
  if (current_scope != nullptr) current_scope->folding_left_ = (uint64_t{1} << 25) + 64 * weight_bytes;
}

bool may_fold(uint64_t work) {
  LimitScope* const scope = current_scope;
  if (scope == nullptr) return true;
  if (work > scope->folding_left_) return false;
  scope->folding_left_ -= work;
  return true;
}

void count_nodes(uint64_t count) {
  LimitScope* const scope = current_scope;
  if (scope == nullptr || !scope->is_import_) return;
  if (count > scope->most_nodes_ - scope->nodes_) {
    fail(ErrorCode::kInvalidModel, "the model expands to too many nodes: max_nodes is ", scope->most_nodes_);
  }
  scope->graph_memory_.add(count, kBytesPerNode);
  scope->nodes_ += count;
}

void count_iterations(uint64_t count) {
  LimitScope* const scope = current_scope;
  if (scope == nullptr) return;
  if (const uint64_t limit = scope->budget_.limits().loop_iterations; count > limit - scope->iterations_) {
    fail(ErrorCode::kInvalidModel, "the model's loops run for too long: max_loop_iterations is ", limit);
  }
  scope->iterations_ += count;
}

}  // namespace oarlock
