// The C API for C++11 and later: handles free themselves, and failures are exceptions.
//
// It is compiled into the host and calls only the C functions, so no C++ type or exception crosses the library's
// boundary, and the host may use any compiler and runtime. The C headers say what each call does. get() gives any
// object's handle, for the calls that are not wrapped.
#ifndef PADDLE_CAPI_OARLOCK_HPP
#define PADDLE_CAPI_OARLOCK_HPP

#include <chrono>
#include <functional>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "capi.h"

namespace oarlock {
// Keeps these names apart from the engine's own when it is linked statically.
inline namespace client {

class Error : public std::runtime_error {
 public:
  Error(paddle_code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  paddle_code code() const noexcept { return code_; }

 private:
  paddle_code code_;
};

// Owns a handle. It can be moved but not copied, and is empty by default and once it has been moved from.
template <class Object, void(PD_CALL* destroy)(Object*)>
class Handle {
 public:
  Handle() noexcept : object_(nullptr) {}
  explicit Handle(Object* adopted) noexcept : object_(adopted) {}
  Handle(Handle&& other) noexcept : object_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Handle() { reset(); }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  Object* get() const noexcept { return object_; }
  Object* release() noexcept {
    Object* const object = object_;
    object_ = nullptr;
    return object;
  }
  void reset(Object* adopted = nullptr) noexcept {
    if (object_ != nullptr) destroy(object_);
    object_ = adopted;
  }
  // Empties it, and gives the place in which a C call leaves a new object.
  Object** put() noexcept {
    reset();
    return &object_;
  }

 private:
  Object* object_;
};

// Takes the result of a C call.
inline void throw_if_failed(paddle_status* status) {
  if (status == nullptr) return;
  const Handle<paddle_status, paddle_status_destroy> owned(status);
  throw Error(paddle_status_code(status), paddle_status_message(status));
}

// A C struct with its size set and every field at its default.
template <class Struct>
struct Defaults : Struct {
  Defaults() noexcept : Struct() { this->struct_size = static_cast<uint32_t>(sizeof(Struct)); }
};

// The options of a call that can be stopped.
template <class Struct>
struct Stoppable : Defaults<Struct> {
  // Rounds up to a millisecond. Unlike in `timeout_ms`, zero has already passed.
  void set_timeout(std::chrono::duration<double, std::milli> time) noexcept {
    const double ms = time.count();
    const int32_t whole = ms > 0 && ms < INT32_MAX ? static_cast<int32_t>(ms) : INT32_MAX;
    this->timeout_ms = !(ms > 0) ? -1 : whole < ms && whole < INT32_MAX ? whole + 1 : whole;
  }

  // Cancels the call when `predicate()` is true, or throws. The predicate must outlive the call.
  template <class Predicate>
  void stop_when(Predicate& predicate) noexcept {
    this->should_stop = ask<Predicate>;
    this->should_stop_context = const_cast<void*>(static_cast<const void*>(&predicate));
  }

 private:
  template <class Predicate>
  static int32_t PD_CALL ask(void* predicate) {
    try {
      return (*static_cast<Predicate*>(predicate))() ? 1 : 0;
    } catch (...) {
      return 1;
    }
  }
};

using ModelOptions = Stoppable<paddle_model_options>;
using RunOptions = Stoppable<paddle_run_options>;
using ImageOptions = Defaults<paddle_image_options>;
using ImageMapping = Defaults<paddle_image_mapping>;
using Shape = std::vector<int64_t>;

// The element type of an array. Half-precision types have no C++ name: use Tensor::raw().
constexpr paddle_dtype dtype_of(const float*) { return PADDLE_DTYPE_FLOAT32; }
constexpr paddle_dtype dtype_of(const double*) { return PADDLE_DTYPE_FLOAT64; }
constexpr paddle_dtype dtype_of(const int8_t*) { return PADDLE_DTYPE_INT8; }
constexpr paddle_dtype dtype_of(const int16_t*) { return PADDLE_DTYPE_INT16; }
constexpr paddle_dtype dtype_of(const int32_t*) { return PADDLE_DTYPE_INT32; }
constexpr paddle_dtype dtype_of(const int64_t*) { return PADDLE_DTYPE_INT64; }
constexpr paddle_dtype dtype_of(const uint8_t*) { return PADDLE_DTYPE_UINT8; }
constexpr paddle_dtype dtype_of(const uint16_t*) { return PADDLE_DTYPE_UINT16; }
constexpr paddle_dtype dtype_of(const uint32_t*) { return PADDLE_DTYPE_UINT32; }
constexpr paddle_dtype dtype_of(const uint64_t*) { return PADDLE_DTYPE_UINT64; }
constexpr paddle_dtype dtype_of(const bool*) { return PADDLE_DTYPE_BOOL; }

namespace detail {

template <class Items>
uint32_t count_of(const Items& items) {
  return static_cast<uint32_t>(items.size());
}

// The handles of one run, on the stack unless there are many.
template <class Pointer>
class Row {
 public:
  explicit Row(size_t size) : stack_(), heap_(size > kOnStack ? size : 0) {}
  Pointer* data() noexcept { return heap_.empty() ? stack_ : heap_.data(); }

 private:
  static constexpr size_t kOnStack = 64;
  Pointer stack_[kOnStack];
  std::vector<Pointer> heap_;
};

}  // namespace detail

class Tensor : public Handle<paddle_tensor, paddle_tensor_destroy> {
 public:
  using Handle::Handle;
  Tensor() = default;

  // Of zeros.
  Tensor(paddle_dtype type, const Shape& axes) {
    throw_if_failed(paddle_tensor_create(type, axes.data(), detail::count_of(axes), put()));
  }

  static Tensor pinned(paddle_dtype type, const Shape& axes, const char* device = "cuda") {
    Tensor made;
    throw_if_failed(paddle_tensor_create_pinned(device, type, axes.data(), detail::count_of(axes), made.put()));
    return made;
  }

  // Borrows `count` elements, which must outlive it. A run never writes to its inputs, so theirs may be const.
  template <class T>
  static Tensor wrap(const T* elements, size_t count, const Shape& axes, paddle_memory where = PADDLE_MEMORY_HOST) {
    return wrap(dtype_of(elements), const_cast<T*>(elements), uint64_t{sizeof(T)} * count, axes, where);
  }
  template <class T>
  static Tensor wrap(const std::vector<T>& elements, const Shape& axes) {
    return wrap(elements.data(), elements.size(), axes);
  }
  template <class T>
  static Tensor wrap(std::vector<T>&& elements, const Shape& axes) = delete;
  static Tensor wrap(paddle_dtype type, void* bytes, uint64_t byte_count, const Shape& axes,
                     paddle_memory where = PADDLE_MEMORY_HOST) {
    Tensor made;
    throw_if_failed(
        paddle_tensor_wrap(type, axes.data(), detail::count_of(axes), bytes, byte_count, where, made.put()));
    return made;
  }

  static Tensor list(paddle_dtype type, const std::vector<Tensor>& members) {
    std::vector<const paddle_tensor*> handles;
    for (const Tensor& member : members) handles.push_back(member.get());
    Tensor made;
    throw_if_failed(paddle_tensor_create_list(type, handles.data(), detail::count_of(handles), made.put()));
    return made;
  }

  paddle_dtype dtype() const noexcept { return paddle_tensor_dtype(get()); }
  paddle_memory memory() const noexcept { return paddle_tensor_memory(get()); }
  size_t size() const noexcept { return static_cast<size_t>(paddle_tensor_element_count(get())); }
  Shape shape() const {
    const int64_t* const axes = paddle_tensor_shape(get());
    return Shape(axes, axes + paddle_tensor_rank(get()));
  }

  // Throws unless T is the tensor's type.
  template <class T>
  T* data() const {
    const paddle_dtype wanted = dtype_of(static_cast<T*>(nullptr));
    if (dtype() == wanted) return static_cast<T*>(raw());
    throw Error(PADDLE_CODE_INVALID_ARGUMENT,
                std::string("the tensor is ") + paddle_dtype_name(dtype()) + ", not " + paddle_dtype_name(wanted));
  }
  void* raw() const noexcept { return paddle_tensor_data(get()); }

  bool is_list() const noexcept { return paddle_tensor_is_list(get()) != 0; }
  std::vector<Tensor> items() const {
    std::vector<Tensor> members(paddle_tensor_list_size(get()));
    for (uint32_t i = 0; i < members.size(); ++i) throw_if_failed(paddle_tensor_list_item(get(), i, members[i].put()));
    return members;
  }
};

struct Image : Defaults<paddle_image> {
  Image(paddle_pixel_format order, const void* top_row, int32_t columns, int32_t rows, int32_t row_bytes = 0) noexcept {
    format = order;
    pixels = top_row;
    width = columns;
    height = rows;
    stride = row_bytes;
  }
};

inline ImageMapping image_to_tensor(const paddle_image& image, Tensor& batch,
                                    const paddle_image_options& options = ImageOptions(), uint32_t slot = 0) {
  ImageMapping mapping;
  throw_if_failed(paddle_image_to_tensor(&image, &options, batch.get(), slot, &mapping));
  return mapping;
}

struct Step {
  std::string name, op, backend, shapes;
  double seconds, flops, bytes;
};

// Give get() to RunOptions::profile, and read() it after the run.
class Steps : public Handle<paddle_steps, paddle_steps_destroy> {
 public:
  Steps() { throw_if_failed(paddle_steps_create(put())); }

  std::vector<Step> read() const {
    const paddle_steps* const list = get();
    std::vector<Step> all;
    for (uint32_t i = 0; i < paddle_steps_count(list); ++i) {
      all.push_back({paddle_steps_name(list, i), paddle_steps_op(list, i), paddle_steps_backend(list, i),
                     paddle_steps_shapes(list, i), paddle_steps_seconds(list, i), paddle_steps_flops(list, i),
                     paddle_steps_bytes(list, i)});
    }
    return all;
  }
};

// Give get() to the `cancel_token` of the options.
class CancelToken : public Handle<paddle_cancel_token, paddle_cancel_token_destroy> {
 public:
  CancelToken() { throw_if_failed(paddle_cancel_token_create(put())); }
  void cancel() noexcept { paddle_cancel_token_cancel(get()); }
  // Lets runs start again.
  void rearm() noexcept { paddle_cancel_token_reset(get()); }
};

// Receives the whole process's messages while it lives, so only one should at a time. What it throws is dropped.
class Log {
 public:
  using Listener = std::function<void(paddle_log_level level, const char* message)>;

  explicit Log(Listener listener, paddle_log_level least_level = PADDLE_LOG_WARNING) : listener_(std::move(listener)) {
    throw_if_failed(paddle_set_log_callback(forward, this, least_level));
  }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() { paddle_status_destroy(paddle_set_log_callback(nullptr, nullptr, PADDLE_LOG_WARNING)); }

 private:
  static void PD_CALL forward(paddle_log_level level, const char* message, void* log) {
    try {
      static_cast<Log*>(log)->listener_(level, message);
    } catch (...) {
      // It must not unwind through the library.
    }
  }

  Listener listener_;
};

struct TensorInfo {
  std::string name;
  paddle_dtype dtype;
  bool is_list;
  int32_t rank;  // -1 if the model does not say.
  Shape shape;   // A free axis is -1.
};

// The inputs of one run in the model's order, written as `{a, b}` or as a vector. It only refers to them.
class Inputs {
 public:
  struct Reference {
    Reference(const Tensor& tensor) noexcept : handle(tensor.get()) {}
    const paddle_tensor* handle;
  };

  Inputs(std::initializer_list<Reference> tensors) : count_(detail::count_of(tensors)), row_(count_) {
    for (uint32_t i = 0; i < count_; ++i) row_.data()[i] = tensors.begin()[i].handle;
  }
  Inputs(const std::vector<Tensor>& tensors) : count_(detail::count_of(tensors)), row_(count_) {
    for (uint32_t i = 0; i < count_; ++i) row_.data()[i] = tensors[i].get();
  }

  // Calls paddle_model_run or paddle_session_run.
  template <class Function, class Runner>
  void run(Function function, Runner* runner, std::vector<Tensor>& outputs, const paddle_run_options& options) {
    const uint32_t count = detail::count_of(outputs);
    detail::Row<paddle_tensor*> results(count);
    for (uint32_t i = 0; i < count; ++i) results.data()[i] = outputs[i].get();
    throw_if_failed(function(runner, row_.data(), count_, results.data(), count, &options));
    for (uint32_t i = 0; i < count; ++i) {
      if (!outputs[i]) outputs[i].reset(results.data()[i]);
    }
  }

 private:
  uint32_t count_;
  detail::Row<const paddle_tensor*> row_;
};

// Any number of threads may use one at once.
class Model : public Handle<paddle_model, paddle_model_destroy> {
 public:
  using Handle::Handle;
  Model() = default;

  explicit Model(const std::string& path, const paddle_model_options& options = ModelOptions()) {
    throw_if_failed(paddle_model_load(path.c_str(), nullptr, &options, put()));
  }
  Model(const std::string& path, const std::string& weights, const paddle_model_options& options = ModelOptions()) {
    throw_if_failed(paddle_model_load(path.c_str(), weights.c_str(), &options, put()));
  }

  static Model from_memory(const void* graph, size_t graph_size, const paddle_model_options& options = ModelOptions()) {
    return from_memory(graph, graph_size, nullptr, 0, options);
  }
  static Model from_memory(const void* graph, size_t graph_size, const void* weights, size_t weights_size,
                           const paddle_model_options& options = ModelOptions(),
                           const std::vector<paddle_named_buffer>& named = {}) {
    Model made;
    throw_if_failed(paddle_model_load_from_memory(graph, graph_size, weights, weights_size, named.data(),
                                                  detail::count_of(named), &options, made.put()));
    return made;
  }

  const char* format() const noexcept { return paddle_model_format(get()); }
  const char* device() const noexcept { return paddle_model_device(get()); }
  int32_t threads() const noexcept { return paddle_model_threads(get()); }
  int64_t parameter_count() const noexcept { return paddle_model_parameter_count(get()); }

  std::vector<TensorInfo> inputs() const { return describe(paddle_model_input, paddle_model_input_count(get())); }
  std::vector<TensorInfo> outputs() const { return describe(paddle_model_output, paddle_model_output_count(get())); }
  size_t input_index(const std::string& name) const { return find(paddle_model_find_input, name); }
  size_t output_index(const std::string& name) const { return find(paddle_model_find_output, name); }

  std::vector<Step> steps() const {
    const Steps list;
    throw_if_failed(paddle_model_steps(get(), list.get()));
    return list.read();
  }

  std::vector<Tensor> run(Inputs given, const paddle_run_options& options = RunOptions()) const {
    std::vector<Tensor> results;
    run_into(given, results, options);
    return results;
  }

  // Writes in place to the tensors that `results` has, and makes the others. A repeated run reuses them.
  void run_into(Inputs given, std::vector<Tensor>& results, const paddle_run_options& options = RunOptions()) const {
    if (results.empty()) results.resize(paddle_model_output_count(get()));
    given.run(paddle_model_run, get(), results, options);
  }

  void trim() const noexcept { paddle_model_trim(get()); }

 private:
  template <class Function>
  std::vector<TensorInfo> describe(Function function, uint32_t count) const {
    std::vector<TensorInfo> all;
    for (uint32_t i = 0; i < count; ++i) {
      const paddle_tensor_info* const info = function(get(), i);
      const int32_t rank = paddle_tensor_info_rank(info);
      const int64_t* const axes = paddle_tensor_info_shape(info);
      all.push_back({paddle_tensor_info_name(info), paddle_tensor_info_dtype(info),
                     paddle_tensor_info_is_list(info) != 0, rank, rank > 0 ? Shape(axes, axes + rank) : Shape()});
    }
    return all;
  }

  template <class Function>
  size_t find(Function function, const std::string& name) const {
    uint32_t index = 0;
    throw_if_failed(function(get(), name.c_str(), &index));
    return index;
  }
};

// For one thread at a time. It may outlive its Model.
class Session : public Handle<paddle_session, paddle_session_destroy> {
 public:
  explicit Session(const Model& model) : output_count_(paddle_model_output_count(model.get())) {
    throw_if_failed(paddle_session_create(model.get(), put()));
  }

  std::vector<Tensor> run(Inputs given, const paddle_run_options& options = RunOptions()) {
    std::vector<Tensor> results;
    run_into(given, results, options);
    return results;
  }

  void run_into(Inputs given, std::vector<Tensor>& results, const paddle_run_options& options = RunOptions()) {
    if (results.empty()) results.resize(output_count_);
    given.run(paddle_session_run, get(), results, options);
  }

  void trim() noexcept { paddle_session_trim(get()); }

 private:
  uint32_t output_count_;
};

}  // namespace client
}  // namespace oarlock

#endif
