// What one model may ask of the process. docs/embedding.md states these limits to users.
//
// The limits of a load or a run belong to the calling thread while a LimitScope lives, so the functions below can be
// called from anywhere. Outside a scope they allow anything.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/base/dtype.h"
#include "core/base/shape.h"

namespace oarlock {

// 0 stands for the default.
struct Limits {
  uint64_t tensor_bytes = 0;     // Of any one tensor.
  uint64_t memory_bytes = 0;     // Of the weights, all sessions' scratch memory and the tensors of runs in progress.
  uint64_t nodes = 0;            // That a file may expand to.
  uint64_t nesting = 0;          // Of subgraphs and function calls.
  uint64_t loop_iterations = 0;  // Of all the loops of one run together.
};

// One model's limits, and the memory that it holds. Any number of threads share it.
class Budget : public std::enable_shared_from_this<Budget> {
 public:
  explicit Budget(const Limits& limits);

  // With the defaults filled in, but for `nodes`, whose default depends on the file.
  const Limits& limits() const { return limits_; }
  uint64_t held_bytes() const { return held_bytes_.load(std::memory_order_relaxed); }

 private:
  friend class Charge;

  Limits limits_;
  std::atomic<uint64_t> held_bytes_ = 0;
};

// Memory that counts against the model's limit until this is destroyed, which any thread may do. allocate() makes its
// own; make one for a container whose size a model chooses freely.
class Charge {
 public:
  Charge() = default;
  Charge(uint64_t count, uint64_t bytes_each) { add(count, bytes_each); }
  Charge(Charge&& other) noexcept;
  Charge& operator=(Charge&&) = delete;
  ~Charge() { release(); }

  void add(uint64_t count, uint64_t bytes_each);
  void release();

 private:
  std::shared_ptr<Budget> budget_;
  uint64_t bytes_ = 0;
};

// One import, compilation or run. Making one for a run allocates nothing.
class LimitScope {
 public:
  // `budget` must be owned by a shared_ptr.
  explicit LimitScope(Budget& budget);
  // For an import, which alone counts nodes. `graph_bytes` is the size of the file that describes the graph.
  LimitScope(Budget& budget, uint64_t graph_bytes);
  // For an import whose result does not become a model as it is.
  LimitScope(const Limits& limits, uint64_t graph_bytes);
  ~LimitScope();
  LimitScope(const LimitScope&) = delete;
  LimitScope& operator=(const LimitScope&) = delete;

 private:
  friend class Charge;
  friend class Nesting;
  friend void check_tensor_size(DType dtype, const Shape& shape);
  friend void bound_folding(uint64_t weight_bytes);
  friend bool may_fold(uint64_t work);
  friend void count_nodes(uint64_t count);
  friend void count_iterations(uint64_t count);

  std::shared_ptr<Budget> own_budget_;
  Budget& budget_;
  LimitScope* outer_;
  uint64_t most_nodes_ = 0;
  uint64_t nodes_ = 0;
  bool is_import_ = false;
  Charge graph_memory_;
  uint64_t depth_ = 0;
  uint64_t iterations_ = 0;
  uint64_t folding_left_ = UINT64_MAX;
};

// Lives while an importer is inside a graph or a function, the model's main graph included.
class Nesting {
 public:
  Nesting();
  ~Nesting();
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  LimitScope* scope_;
};

// Unknown and empty axes count as 1, so that no product of some of a tensor's axes can overflow either.
void check_tensor_size(DType dtype, const Shape& shape);

// For the rest of the scope, the work of folding constants stays in proportion to this size.
void bound_folding(uint64_t weight_bytes);
// Whether to do this much work, in elements, while loading. If not, it is left to each run.
bool may_fold(uint64_t work);

// Call these before the work that they count.
void count_nodes(uint64_t count);
void count_iterations(uint64_t count);

}  // namespace oarlock
