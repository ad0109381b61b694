// Makes any sequence of C calls that the headers allow. Each argument is a number: a size, an index, one of the case's
// arrays, or a register that holds a handle or NULL.
#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <utility>

#include "paddle/capi.h"
#include "paddle/image.h"
#include "tests/fuzz/case.h"

namespace oarlock::fuzz {
namespace {

constexpr uint64_t kMostElements = 1 << 16;

template <class Handle, auto kDestroy>
class Registers {
 public:
  Registers() = default;
  Registers(const Registers&) = delete;
  Registers& operator=(const Registers&) = delete;
  ~Registers() {
    for (Handle handle : handles_) kDestroy(handle);
  }

  Handle& operator[](uint64_t index) { return handles_[index % handles_.size()]; }
  void set(uint64_t index, Handle handle) { kDestroy(std::exchange((*this)[index], handle)); }

 private:
  std::array<Handle, 8> handles_{};
};

class Caller {
 public:
  explicit Caller(Harness& harness) : harness_(harness) {}

  void make(const Call& call) {
    call_ = &call;
    next_ = 0;
    target_ = next();
    tensor_call();
    model_call();
    matrix_call();
    arguments_call();
    machine_call();
  }

 private:
  bool is(std::string_view name) const { return call_->name == name; }
  uint64_t next() { return next_ < call_->arguments.size() ? static_cast<uint64_t>(call_->arguments[next_++]) : 0; }
  int32_t next32() { return static_cast<int32_t>(next()); }
  // Sizes that a machine could really allocate would only slow the fuzzer down.
  uint64_t next_size() {
    const uint64_t size = next();
    return size < uint64_t{1} << 62 ? size % 256 : size;
  }

  Array next_array() {
    const std::vector<Array>& arrays = harness_.given().arrays;
    const uint64_t index = next();
    return arrays.empty() ? Array() : arrays[index % arrays.size()];
  }

  // The next array's elements: all of them, or repeated up to `count`.
  template <class T>
  std::vector<T> next_values(uint64_t count = UINT64_MAX) {
    const std::string bytes = next_array().elements;
    const size_t stored = bytes.size() / sizeof(T);
    std::vector<T> values(count == UINT64_MAX ? stored : static_cast<size_t>(count));
    for (size_t i = 0; i < values.size() && stored > 0; ++i) {
      std::memcpy(&values[i], bytes.data() + i % stored * sizeof(T), sizeof(T));
    }
    return values;
  }

  void tensor_call() {
    paddle_tensor* made = nullptr;
    if (is("tensor_create")) {
      const paddle_dtype dtype = next32();
      made = harness_.make_tensor(dtype, next_array()).release();
    } else if (is("tensor_for_input")) {
      const paddle_model* model = models_[next()];
      const paddle_tensor_info* info = paddle_model_input(model, static_cast<uint32_t>(next()));
      if (info != nullptr) made = harness_.make_input(info, next()).release();
    } else if (is("tensor_wrap")) {
      const paddle_dtype dtype = next32();
      const paddle_memory memory = next32();
      const Array array = next_array();
      std::vector<char>& bytes = lent_.emplace_back(array.elements.begin(), array.elements.end());
      if (dtype == PADDLE_DTYPE_BOOL) std::ranges::fill(bytes, 1);
      harness_.check(paddle_tensor_wrap(dtype, array.shape.data(), static_cast<uint32_t>(array.shape.size()),
                                        bytes.data(), bytes.size(), memory, &made));
    } else if (is("tensor_create_list")) {
      const paddle_dtype dtype = next32();
      const std::array<const paddle_tensor*, 2> items = {tensors_[next()], tensors_[next()]};
      harness_.check(paddle_tensor_create_list(dtype, items.data(), static_cast<uint32_t>(next() % 3), &made));
    } else if (is("tensor_list_item")) {
      const paddle_tensor* list = tensors_[next()];
      harness_.check(paddle_tensor_list_item(list, static_cast<uint32_t>(next()), &made));
    } else if (!is("tensor_destroy")) {
      if (is("image_to_tensor")) fill_from_image();
      return;
    }
    harness_.read(made);
    tensors_.set(target_, made);
  }

  void fill_from_image() {
    paddle_image image{sizeof image, next32(), nullptr, next32(), next32(), next32()};
    const paddle_image_options options{sizeof options, next32(), next32(), next32(), next32(),
                                       next32(),       next32(), next32(), next32()};
    const int64_t pixel =
        image.format == PADDLE_PIXEL_FORMAT_GRAY ? 1 : (image.format < PADDLE_PIXEL_FORMAT_RGBA ? 3 : 4);
    const int64_t row = std::max(image.width, 0) * pixel;
    const int64_t stride = image.stride == 0 ? row : std::abs(int64_t{image.stride});
    if (std::cmp_greater(std::max(stride, row), kMostElements)) return;
    const int64_t before_last_row = (std::max(image.height, 1) - 1) * stride;
    if (std::cmp_greater(before_last_row, kMostElements)) return;
    const std::vector<char> pixels(static_cast<size_t>(before_last_row + row));
    image.pixels = pixels.data() + (image.stride < 0 ? before_last_row : 0);
    paddle_image_mapping mapping{sizeof mapping};
    harness_.check(
        paddle_image_to_tensor(&image, &options, tensors_[target_], static_cast<uint32_t>(next()), &mapping));
  }

  void model_call() {
    paddle_model* const model = models_[target_];
    if (is("model_load")) models_.set(target_, harness_.load(next()));
    if (is("model_destroy")) models_.set(target_, nullptr);
    if (is("model_trim")) paddle_model_trim(model);
    if (is("model_run") || is("session_run")) run();
    if (is("model_steps")) harness_.check(paddle_model_steps(model, steps_[next()]));
    if (is("model_find")) {
      uint32_t index = 0;
      const std::string name = next_array().name;
      harness_.check(paddle_model_find_input(model, name.c_str(), &index));
      harness_.check(paddle_model_find_output(model, name.c_str(), &index));
      paddle_tensor_info_shape(paddle_model_output(model, static_cast<uint32_t>(next())));
    }
    if (is("session_create")) {
      paddle_session* made = nullptr;
      harness_.check(paddle_session_create(models_[next()], &made));
      sessions_.set(target_, made);
    }
    if (is("session_destroy")) sessions_.set(target_, nullptr);
    if (is("session_trim")) paddle_session_trim(sessions_[target_]);
    if (is("steps_create") && steps_[target_] == nullptr) harness_.check(paddle_steps_create(&steps_[target_]));
    if (is("steps_read")) paddle_steps_shapes(steps_[target_], static_cast<uint32_t>(next()));
    if (is("token_create") && tokens_[target_] == nullptr)
      harness_.check(paddle_cancel_token_create(&tokens_[target_]));
    if (is("token_cancel")) paddle_cancel_token_cancel(tokens_[target_]);
    if (is("token_reset")) paddle_cancel_token_reset(tokens_[target_]);
  }

  // Inputs start at one register, and outputs at another. Those that hold a tensor already are written in place.
  void run() {
    const auto input_count = static_cast<uint32_t>(next() % 9);
    const auto output_count = static_cast<uint32_t>(next() % 9);
    const uint64_t first_input = next();
    const uint64_t first_output = next();
    std::vector<const paddle_tensor*> inputs(input_count);
    std::vector<paddle_tensor*> outputs(output_count);
    for (uint32_t i = 0; i < input_count; ++i) inputs[i] = tensors_[first_input + i];
    for (uint32_t i = 0; i < output_count; ++i) outputs[i] = tensors_[first_output + i];
    paddle_run_options options = harness_.run_options();
    options.profile = steps_[next()];
    options.cancel_token = tokens_[next()];
    options.output_memory = next32();
    harness_.check(is("model_run") ? paddle_model_run(models_[target_], inputs.data(), input_count, outputs.data(),
                                                      output_count, &options)
                                   : paddle_session_run(sessions_[target_], inputs.data(), input_count, outputs.data(),
                                                        output_count, &options));
    for (uint32_t i = 0; i < output_count; ++i) tensors_[first_output + i] = outputs[i];
  }

  void matrix_call() {
    paddle_matrix matrix = matrices_[target_];
    uint64_t height = 0;
    uint64_t width = 0;
    paddle_matrix_get_shape(matrix, &height, &width);
    if (is("matrix_create") || is("matrix_create_sparse")) {
      height = next_size();
      width = is("matrix_create") ? next_size() : next();
      matrices_.set(target_, is("matrix_create")
                                 ? paddle_matrix_create(height, width, false)
                                 : paddle_matrix_create_sparse(height, width, 0, next() % 2 != 0, false));
    } else if (is("matrix_create_none")) {
      matrices_.set(target_, paddle_matrix_create_none());
    } else if (is("matrix_sparse_copy_from")) {
      std::vector<int> rows = next_values<int>();
      std::vector<int> columns = next_values<int>();
      std::vector<float> values = next_values<float>(next() % kMostElements);
      paddle_matrix_sparse_copy_from(matrix, rows.data(), rows.size(), columns.data(), columns.size(), values.data(),
                                     values.size());
    } else if (height <= kMostElements && width <= kMostElements && height * width <= kMostElements) {
      if (is("matrix_set_value")) paddle_matrix_set_value(matrix, next_values<float>(height * width).data());
      if (is("matrix_get_value")) paddle_matrix_get_value(matrix, next_values<float>(height * width).data());
      if (is("matrix_set_row")) {
        std::vector<float> row = next_values<float>(width);
        paddle_matrix_set_row(matrix, next(), row.data());
      }
      float* row = nullptr;
      if (is("matrix_get_row") && paddle_matrix_get_row(matrix, next(), &row) == kPD_NO_ERROR)
        std::fill_n(row, width, 1);
    }

    if (is("ivector_create")) {
      std::vector<int>& values = lent_ints_.emplace_back(next_values<int>());
      vectors_.set(target_, paddle_ivector_create(values.data(), values.size(), next() % 2 != 0, false));
    }
    if (is("ivector_create_none")) vectors_.set(target_, paddle_ivector_create_none());
    if (is("ivector_resize")) paddle_ivector_resize(vectors_[target_], next_size());
    int* first = nullptr;
    uint64_t size = 0;
    if (is("ivector_write") && paddle_ivector_get(vectors_[target_], &first) == kPD_NO_ERROR &&
        paddle_ivector_get_size(vectors_[target_], &size) == kPD_NO_ERROR && size > 0) {
      const uint64_t index = next() % size;
      first[index] = next32();
    }
  }

  void arguments_call() {
    if (!call_->name.starts_with("arguments_")) return;
    paddle_arguments arguments = arguments_[target_];
    if (is("arguments_create")) arguments_.set(target_, paddle_arguments_create_none());
    if (is("arguments_resize")) paddle_arguments_resize(arguments, next_size());
    const uint64_t slot = next();
    const uint64_t first = next();
    const uint64_t second = next();
    const auto level = static_cast<uint32_t>(second);
    if (is("arguments_set_value")) paddle_arguments_set_value(arguments, slot, matrices_[first]);
    if (is("arguments_get_value")) paddle_arguments_get_value(arguments, slot, matrices_[first]);
    if (is("arguments_get_prob")) paddle_arguments_get_prob(arguments, slot, matrices_[first]);
    if (is("arguments_set_ids")) paddle_arguments_set_ids(arguments, slot, vectors_[first]);
    if (is("arguments_get_ids")) paddle_arguments_get_ids(arguments, slot, vectors_[first]);
    if (is("arguments_set_frame")) paddle_arguments_set_frame_shape(arguments, slot, first, second);
    if (is("arguments_set_starts")) paddle_arguments_set_sequence_start_pos(arguments, slot, level, vectors_[first]);
    if (is("arguments_get_starts")) paddle_arguments_get_sequence_start_pos(arguments, slot, level, vectors_[first]);
  }

  void machine_call() {
    if (!call_->name.starts_with("machine_")) return;
    paddle_gradient_machine machine = machines_[target_];
    paddle_gradient_machine made = nullptr;
    std::string graph = harness_.given().graph;
    const auto size = static_cast<int>(graph.size());
    const uint64_t first = next();
    if (is("machine_create")) paddle_gradient_machine_create_for_inference(&made, graph.data(), size);
    if (is("machine_create_merged")) {
      paddle_gradient_machine_create_for_inference_with_parameters(&made, graph.data(), graph.size());
    }
    if (is("machine_share")) {
      paddle_gradient_machine_create_shared_param(machines_[first], next() % 2 != 0 ? graph.data() : nullptr, size,
                                                  &made);
    }
    if (made != nullptr || is("machine_destroy")) machines_.set(target_, made);
    if (is("machine_randomize")) paddle_gradient_machine_randomize_param(machine);
    if (is("machine_forward")) paddle_gradient_machine_forward(machine, arguments_[first], arguments_[next()], false);
    if (is("machine_layer"))
      paddle_gradient_machine_get_layer_output(machine, next_array().name.c_str(), arguments_[first]);
    if (is("machine_release")) paddle_gradient_machine_release_layer_output(machine);
  }

  Harness& harness_;
  const Call* call_ = nullptr;
  size_t next_ = 0;
  uint64_t target_ = 0;  // The first argument: the register that the call reads or fills.

  std::list<std::vector<char>> lent_;
  std::list<std::vector<int>> lent_ints_;
  Registers<paddle_tensor*, paddle_tensor_destroy> tensors_;
  Registers<paddle_session*, paddle_session_destroy> sessions_;
  Registers<paddle_model*, paddle_model_destroy> models_;
  Registers<paddle_steps*, paddle_steps_destroy> steps_;
  Registers<paddle_cancel_token*, paddle_cancel_token_destroy> tokens_;
  Registers<paddle_matrix, paddle_matrix_destroy> matrices_;
  Registers<paddle_ivector, paddle_ivector_destroy> vectors_;
  Registers<paddle_arguments, paddle_arguments_destroy> arguments_;
  Registers<paddle_gradient_machine, paddle_gradient_machine_destroy> machines_;
};

}  // namespace

void make_calls(Harness& harness) {
  std::array<std::string, 5> flags = {"--trainer_count=1", "--max_memory_bytes=33554432", "--max_tensor_bytes=1048576",
                                      "--max_nodes=10000", "--max_loop_iterations=200"};
  std::array<char*, flags.size()> argv{};
  std::ranges::transform(flags, argv.begin(), [](std::string& flag) { return flag.data(); });
  paddle_init(argv.size(), argv.data());

  Caller caller(harness);
  for (const Call& call : harness.given().calls) caller.make(call);
}

}  // namespace oarlock::fuzz
