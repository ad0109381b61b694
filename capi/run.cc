// The calls of paddle/model.h that run a model.
#include <algorithm>
#include <memory>
#include <utility>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "core/base/thread_pool.h"
#include "paddle/model.h"

using namespace oarlock;
using namespace oarlock::capi;

namespace {

// The tensors of one run, side by side as the core wants them, with an undefined one for NULL. They are on the stack
// unless there are very many.
class TensorRow {
 public:
  explicit TensorRow(std::span<const paddle_tensor* const> handles) : size_(handles.size()) {
    // A lone tensor is a row already. A run changes its elements at most.
    is_borrowed_ = size_ == 1 && handles[0] != nullptr;
    if (is_borrowed_) {
      first_ = const_cast<Tensor*>(&handles[0]->tensor);
      return;
    }
    first_ = size_ > kOnStack ? std::allocator<Tensor>().allocate(size_) : reinterpret_cast<Tensor*>(stack_);
    for (size_t i = 0; i < size_; ++i) {
      handles[i] ? std::construct_at(first_ + i, handles[i]->tensor) : std::construct_at(first_ + i);
    }
  }
  TensorRow(const TensorRow&) = delete;
  TensorRow& operator=(const TensorRow&) = delete;
  ~TensorRow() {
    if (is_borrowed_) return;
    std::destroy_n(first_, size_);
    if (size_ > kOnStack) std::allocator<Tensor>().deallocate(first_, size_);
  }

  std::span<Tensor> span() const { return {first_, size_}; }

 private:
  static constexpr size_t kOnStack = 64;

  alignas(Tensor) std::byte stack_[kOnStack * sizeof(Tensor)];
  Tensor* first_;
  size_t size_;
  bool is_borrowed_;
};

RunOptions read_options(const paddle_run_options* given) {
  const paddle_run_options options = read_struct(given, "options");
  if (options.profile != nullptr) options.profile->steps.clear();
  return {.stop = stop_conditions_of(options),
          .profile = options.profile ? &options.profile->steps : nullptr,
          .output_memory = read_enum(options.output_memory, Memory::kCuda, "kind of memory"),
          .has_stream = options.use_stream != 0,
          .stream = options.stream};
}

[[noreturn]] void refuse_count(const char* kind, const std::vector<TensorInfo>& infos, uint32_t count) {
  std::string names;
  for (const TensorInfo& info : infos) names += concat(names.empty() ? "" : ", ", quote(info.name));
  fail(ErrorCode::kInvalidArgument, "the model needs ", infos.size(), ' ', kind, infos.size() == 1 ? " (" : "s (",
       names, "), but was given ", count);
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (b.is_list()) return std::ranges::any_of(b.items(), [&](const Tensor& item) { return overlap(a, item); });
  if (b.size() == 0 || a.memory() != b.memory()) return false;
  const auto a_start = reinterpret_cast<uintptr_t>(a.raw());
  const auto b_start = reinterpret_cast<uintptr_t>(b.raw());
  return a_start < b_start ? b_start - a_start < a.bytes() : a_start - b_start < b.bytes();
}

// Kernels write an output while they still read their inputs.
void check_supplied_outputs(const ModelInfo& info, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto refuse = [&](const auto&... cause) {
      fail(ErrorCode::kInvalidArgument, "the tensor for output ", quote(info.outputs[i].name), cause...);
    };
    if (outputs[i].is_list()) refuse(" is a list, which cannot be written in place");
    if (outputs[i].size() == 0) continue;
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (overlap(outputs[i], inputs[k])) refuse(" overlaps input ", quote(info.inputs[k].name));
    }
    for (size_t k = 0; k < i; ++k) {
      if (overlap(outputs[i], outputs[k])) refuse(" overlaps output ", quote(info.outputs[k].name));
    }
  }
}

// Gives a handle to every new output, or to none.
void hand_over(std::span<Tensor> results, std::span<paddle_tensor*> outputs) {
  size_t next = 0;
  while (next < outputs.size() && (outputs[next] != nullptr || !results[next].defined())) ++next;
  if (next == outputs.size()) return;
  if (next + 1 == outputs.size()) {  // The usual case needs no list to undo.
    outputs[next] = new paddle_tensor{std::move(results[next])};
    return;
  }
  std::vector<std::unique_ptr<paddle_tensor>> handles(outputs.size());
  for (size_t i = next; i < outputs.size(); ++i) {
    if (!outputs[i] && results[i].defined())
      handles[i] = std::make_unique<paddle_tensor>(paddle_tensor{std::move(results[i])});
  }
  for (size_t i = next; i < outputs.size(); ++i) {
    if (handles[i]) outputs[i] = handles[i].release();
  }
}

template <class Runner>
void run(Runner& runner, const ModelInfo& info, const paddle_tensor* const* inputs, uint32_t input_count,
         paddle_tensor** outputs, uint32_t output_count, const paddle_run_options* options) {
  if (input_count != info.inputs.size()) refuse_count("input", info.inputs, input_count);
  if (output_count != info.outputs.size()) refuse_count("output", info.outputs, output_count);
  if (input_count != 0) not_null(inputs, "inputs");
  if (output_count != 0) not_null(outputs, "outputs");

  const TensorRow input_row({inputs, input_count});
  const TensorRow output_row({outputs, output_count});
  check_supplied_outputs(info, input_row.span(), output_row.span());

  runner.run(input_row.span(), output_row.span(), options != nullptr ? read_options(options) : RunOptions());
  hand_over(output_row.span(), {outputs, output_count});
}

}  // namespace

paddle_status* paddle_model_run(const paddle_model* model, const paddle_tensor* const* inputs, uint32_t input_count,
                                paddle_tensor** outputs, uint32_t output_count, const paddle_run_options* options) {
  return guard([&] {
    const Model& runner = *not_null(model, "model")->model;
    run(runner, runner.info(), inputs, input_count, outputs, output_count, options);
  });
}

paddle_status* paddle_model_for_each(const paddle_model* model, uint32_t count, paddle_task_callback task,
                                     void* context, const paddle_run_options* options) {
  return guard([&] {
    const int threads = not_null(model, "model")->model->info().threads;
    not_null(task, "task");
    const Interruption interruption(stop_conditions_of(read_struct(options, "options")));
    const std::shared_ptr<ThreadPool> pool = threads > 1 ? shared_thread_pool() : nullptr;
    Workers(pool.get(), threads, Interruption::current()).for_each(count, [&](size_t index, int) {
      task(static_cast<uint32_t>(index), context);
    });
    check_interruption();
  });
}

paddle_status* paddle_session_create(const paddle_model* model, paddle_session** session) {
  return guard([&] {
    paddle_session*& made = result(session, "session");
    made = new paddle_session{Session(not_null(model, "model")->model)};
  });
}

void paddle_session_destroy(paddle_session* session) { delete session; }

void paddle_session_trim(paddle_session* session) {
  if (session != nullptr) session->session.trim();
}

paddle_status* paddle_session_run(paddle_session* session, const paddle_tensor* const* inputs, uint32_t input_count,
                                  paddle_tensor** outputs, uint32_t output_count, const paddle_run_options* options) {
  return guard([&] {
    Session& runner = not_null(session, "session")->session;
    run(runner, runner.model().info(), inputs, input_count, outputs, output_count, options);
  });
}

paddle_status* paddle_cancel_token_create(paddle_cancel_token** token) {
  return guard([&] {
    paddle_cancel_token*& made = result(token, "token");
    made = new paddle_cancel_token;
  });
}

void paddle_cancel_token_destroy(paddle_cancel_token* token) { delete token; }

void paddle_cancel_token_cancel(paddle_cancel_token* token) {
  if (token != nullptr) token->cancelled = true;
}

void paddle_cancel_token_reset(paddle_cancel_token* token) {
  if (token != nullptr) token->cancelled = false;
}
