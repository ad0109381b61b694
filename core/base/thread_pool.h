#pragma once

#include <cstddef>
#include <memory>

#include "core/base/function_ref.h"
#include "core/base/interruption.h"

namespace oarlock {

constexpr int kMaxThreads = 256;

// The process's one pool. Its threads start when first needed and are joined when its last owner lets go.
class ThreadPool;
std::shared_ptr<ThreadPool> shared_thread_pool();

// One run's share of the pool.
class Workers {
 public:
  // `worker` is below count(), and no two tasks run with the same one at once. A task must not throw.
  using Task = FunctionRef<void(size_t index, int worker)>;

  Workers() = default;
  Workers(ThreadPool* pool, int count, Interruption* interruption)
      : pool_(pool), count_(count), interruption_(interruption) {}

  int count() const { return count_; }
  Interruption* interruption() const { return interruption_; }
  bool cancelled() const { return interruption_ != nullptr && interruption_->is_due(); }

  // Runs task(0) to task(tasks - 1), or fewer if the run is cancelled. Neighbouring tasks tend to run on one
  // thread. If the pool is busy with another run, the caller does them all.
  void for_each(size_t tasks, Task task) const {
    if (tasks > 1 && count_ > 1 && try_on_pool(tasks, task)) return;
    for (size_t index = 0; index < tasks && !cancelled(); ++index) task(index, 0);
  }

 private:
  bool try_on_pool(size_t tasks, Task task) const;

  ThreadPool* pool_ = nullptr;
  int count_ = 1;
  Interruption* interruption_ = nullptr;
};

}  // namespace oarlock
