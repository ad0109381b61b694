#include <paddle/capi.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <memory>
#include <thread>

#include "tests/capi/onnx_file.h"

namespace oarlock::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;
using Tensor = std::shared_ptr<paddle_tensor>;
using Model = std::shared_ptr<paddle_model>;

void succeeds(paddle_status* status) {
  const std::shared_ptr<paddle_status> owner(status, paddle_status_destroy);
  INFO(paddle_status_message(status));
  REQUIRE(status == nullptr);
}

void fails(paddle_status* status, const std::string& cause, paddle_code code = PADDLE_CODE_INVALID_ARGUMENT) {
  const std::shared_ptr<paddle_status> owner(status, paddle_status_destroy);
  CHECK_THAT(paddle_status_message(status), ContainsSubstring(cause));
  CHECK(paddle_status_code(status) == code);
}

paddle_status* load(const std::string& file, paddle_model** model, const paddle_model_options* options = nullptr) {
  return paddle_model_load_from_memory(file.data(), file.size(), nullptr, 0, nullptr, 0, options, model);
}

Model load(const std::string& file) {
  paddle_model* model = nullptr;
  succeeds(load(file, &model));
  return {model, paddle_model_destroy};
}

Tensor own(paddle_tensor* tensor) { return {tensor, paddle_tensor_destroy}; }

Tensor wrap(float* data, const std::vector<int64_t>& shape) {
  uint64_t bytes = sizeof(float);
  for (const int64_t axis : shape) bytes *= static_cast<uint64_t>(axis);
  paddle_tensor* tensor = nullptr;
  succeeds(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, shape.data(), static_cast<uint32_t>(shape.size()), data, bytes,
                              PADDLE_MEMORY_HOST, &tensor));
  return own(tensor);
}

Floats values(const paddle_tensor* tensor) {
  const auto* first = static_cast<const float*>(paddle_tensor_data(tensor));
  return {first, first + paddle_tensor_element_count(tensor)};
}

paddle_status* run(const Model& model, const Tensor& input, paddle_tensor** output,
                   const paddle_run_options* options = nullptr) {
  const paddle_tensor* inputs[] = {input.get()};
  return paddle_model_run(model.get(), inputs, 1, output, 1, options);
}

struct Dense {
  Model model = load(dense_model());
  Floats x = {1, 2, 3, 0, 0, -4};
  Tensor input = wrap(x.data(), {2, 3});
  const Floats expected = {24, 1, 0, 0};

  void still_runs(const paddle_run_options* options = nullptr) const {
    paddle_tensor* output = nullptr;
    succeeds(run(model, input, &output, options));
    CHECK(values(own(output).get()) == expected);
  }
};

TEST_CASE("an ONNX model keeps its metadata") {
  const Model model = load(dense_model() + field(14, field(1, "key") + field(2, "two\nlines")));
  CHECK(std::string(paddle_model_metadata(model.get(), "key")) == "two\nlines");
  CHECK(paddle_model_metadata(model.get(), "other") == nullptr);
  CHECK(paddle_model_metadata(model.get(), nullptr) == nullptr);
}

TEST_CASE_METHOD(Dense, "a loop runs each task once, and its token stops the runs within it") {
  std::vector<int> calls(100);
  const auto count = [](uint32_t index, void* context) { ++static_cast<int*>(context)[index]; };
  succeeds(paddle_model_for_each(model.get(), 100, count, calls.data(), nullptr));
  CHECK(calls == std::vector<int>(100, 1));
  fails(paddle_model_for_each(model.get(), 1, nullptr, nullptr, nullptr), "task");

  struct Nested {
    const paddle_model* model;
    paddle_task_callback count;
    paddle_cancel_token* token = nullptr;
    paddle_status* status = nullptr;
    int calls = 0;
  } nested = {model.get(), count};
  succeeds(paddle_cancel_token_create(&nested.token));
  const auto cancel_and_loop = [](uint32_t, void* context) {
    Nested& inner = *static_cast<Nested*>(context);
    paddle_cancel_token_cancel(inner.token);
    inner.status = paddle_model_for_each(inner.model, 1, inner.count, &inner.calls, nullptr);
  };
  const paddle_run_options options = {.struct_size = sizeof options, .cancel_token = nested.token};
  fails(paddle_model_for_each(model.get(), 1, cancel_and_loop, &nested, &options), "cancelled", PADDLE_CODE_CANCELLED);
  fails(nested.status, "cancelled", PADDLE_CODE_CANCELLED);
  CHECK(nested.calls == 0);
  paddle_cancel_token_destroy(nested.token);
}

TEST_CASE_METHOD(Dense, "a model describes itself") {
  CHECK(std::string(paddle_version()) == PADDLE_VERSION);
  CHECK(std::string(paddle_model_format(model.get())) == "ONNX");
  CHECK(paddle_model_parameter_count(model.get()) == 8);
  REQUIRE(paddle_model_input_count(model.get()) == 1);
  const paddle_tensor_info* info = paddle_model_input(model.get(), 0);
  CHECK(std::string(paddle_tensor_info_name(info)) == "x");
  REQUIRE(paddle_tensor_info_rank(info) == 2);
  CHECK(paddle_tensor_info_shape(info)[0] == -1);
  CHECK(paddle_tensor_info_shape(info)[1] == 3);
  CHECK(paddle_model_input(model.get(), 1) == nullptr);
  uint32_t index = 9;
  succeeds(paddle_model_find_output(model.get(), "y", &index));
  CHECK(index == 0);
  fails(paddle_model_find_input(model.get(), "image", &index), "'image'; it has 'x'");
}

TEST_CASE_METHOD(Dense, "a new output outlives later runs, its session and its model") {
  paddle_session* session = nullptr;
  succeeds(paddle_session_create(model.get(), &session));
  model.reset();
  const paddle_tensor* inputs[] = {input.get()};
  paddle_tensor* first = nullptr;
  paddle_tensor* second = nullptr;
  succeeds(paddle_session_run(session, inputs, 1, &first, 1, nullptr));
  x[0] = 2;
  succeeds(paddle_session_run(session, inputs, 1, &second, 1, nullptr));
  paddle_session_destroy(session);
  CHECK(values(own(first).get()) == expected);
  CHECK(values(own(second).get()) == Floats{25, 0, 0, 0});
}

TEST_CASE_METHOD(Dense, "a supplied output is written in place, if it fits and overlaps nothing") {
  Floats y(6);
  const auto run_into = [&](const Tensor& output) {
    paddle_tensor* handle = output.get();
    return run(model, input, &handle);
  };
  succeeds(run_into(wrap(y.data(), {2, 2})));
  CHECK(y == Floats{24, 1, 0, 0, 0, 0});
  fails(run_into(wrap(y.data(), {3, 2})), "'y'");
  fails(run_into(wrap(x.data() + 2, {2, 2})), "overlaps input 'x'");
  still_runs();
}

TEST_CASE_METHOD(Dense, "a wrong call fails, hands back nothing, and the next one works") {
  paddle_tensor* output = nullptr;
  fails(run(model, wrap(x.data(), {3, 2}), &output), "'x'");
  fails(run(model, nullptr, &output), "input 'x' is missing");
  fails(run(nullptr, input, &output), "model is NULL");
  fails(run(model, input, nullptr), "outputs is NULL");
  fails(paddle_model_run(model.get(), nullptr, 0, &output, 1, nullptr), "needs 1 input ('x')");
  const paddle_run_options on_device = {.struct_size = sizeof on_device, .output_memory = PADDLE_MEMORY_CUDA};
  fails(run(model, input, &output, &on_device), "device memory");
  CHECK(output == nullptr);
  still_runs();
}

TEST_CASE_METHOD(Dense, "a cancelled token stops runs until it is reset") {
  paddle_cancel_token* token = nullptr;
  succeeds(paddle_cancel_token_create(&token));
  const paddle_run_options options = {.struct_size = sizeof options, .cancel_token = token};
  paddle_cancel_token_cancel(token);
  paddle_tensor* output = nullptr;
  fails(run(model, input, &output, &options), "cancel", PADDLE_CODE_CANCELLED);
  paddle_cancel_token_reset(token);
  still_runs(&options);
  paddle_cancel_token_destroy(token);
}

TEST_CASE("a timeout or the host's callback stops one large product, and the next run is right") {
  const std::string file = OnnxFile().input("x", {-1, -1}).node("MatMul", {"x", "x"}, "y").output("y").bytes();
  const paddle_model_options late = {.struct_size = sizeof late, .timeout_ms = -1};
  paddle_model* absent = nullptr;
  fails(load(file, &absent, &late), "timeout", PADDLE_CODE_DEADLINE_EXCEEDED);

  const Model model = load(file);
  Floats x(size_t{4000} * 4000, 1);
  paddle_tensor* output = nullptr;
  const paddle_run_options brief = {.struct_size = sizeof brief, .timeout_ms = 1};
  fails(run(model, wrap(x.data(), {4000, 4000}), &output, &brief), "timeout", PADDLE_CODE_DEADLINE_EXCEEDED);

  std::thread::id asked_on;
  paddle_run_options options = {.struct_size = sizeof options, .should_stop_context = &asked_on};
  options.should_stop = [](void* context) -> int32_t {
    *static_cast<std::thread::id*>(context) = std::this_thread::get_id();
    return 1;
  };
  // It is first asked after 50 ms, by when a machine with many cores has finished.
  const paddle_model_options two_threads = {.struct_size = sizeof two_threads, .threads = 2};
  paddle_model* slower = nullptr;
  succeeds(load(file, &slower, &two_threads));
  const Model owner(slower, paddle_model_destroy);
  fails(run(owner, wrap(x.data(), {4000, 4000}), &output, &options), "cancelled", PADDLE_CODE_CANCELLED);
  CHECK(asked_on == std::this_thread::get_id());
  succeeds(run(owner, wrap(x.data(), {2, 2}), &output));
  CHECK(values(own(output).get()) == Floats(4, 2));
}

TEST_CASE_METHOD(Dense, "the log hears of each plan, and a trim forgets them") {
  std::vector<std::string> heard;
  const paddle_log_callback record = [](paddle_log_level /*level*/, const char* message, void* context) {
    static_cast<std::vector<std::string>*>(context)->emplace_back(message);
  };
  fails(paddle_set_log_callback(record, &heard, 3), "log level");
  succeeds(paddle_set_log_callback(record, &heard, PADDLE_LOG_DEBUG));
  still_runs();
  still_runs();
  paddle_model_trim(model.get());
  still_runs();
  succeeds(paddle_set_log_callback(nullptr, nullptr, 0));
  paddle_model_trim(model.get());
  still_runs();
  REQUIRE(heard.size() == 2);
  CHECK_THAT(heard[1], ContainsSubstring("[2, 3]"));
}

TEST_CASE_METHOD(Dense, "a session moves from thread to thread, while others run and trim its model") {
  std::atomic<int> wrong = 0;
  const paddle_tensor* inputs[] = {input.get()};
  const auto check = [&](const paddle_status* status, paddle_tensor* output) {
    if (status != nullptr || values(own(output).get()) != expected) ++wrong;
  };
  const auto run_and_trim = [&] {
    for (int i = 0; i < 500; ++i) {
      paddle_tensor* output = nullptr;
      const paddle_status* status = run(model, input, &output);
      check(status, output);
      if (i % 7 == 0) paddle_model_trim(model.get());
    }
  };
  std::thread first(run_and_trim);
  std::thread second(run_and_trim);
  paddle_session* session = nullptr;
  std::thread([&] { wrong += paddle_session_create(model.get(), &session) != nullptr ? 1 : 0; }).join();
  for (int turn = 0; turn < 6; ++turn) {
    std::thread([&] {
      paddle_tensor* output = nullptr;
      const paddle_status* status = paddle_session_run(session, inputs, 1, &output, 1, nullptr);
      check(status, output);
      if (turn % 3 == 0) paddle_session_trim(session);
    }).join();
  }
  std::thread(paddle_session_destroy, session).join();
  first.join();
  second.join();
  CHECK(wrong == 0);
}

TEST_CASE_METHOD(Dense, "each profiled run replaces the steps") {
  paddle_steps* steps = nullptr;
  succeeds(paddle_steps_create(&steps));
  const paddle_run_options options = {.struct_size = sizeof options, .profile = steps};
  still_runs(&options);
  const uint32_t count = paddle_steps_count(steps);
  still_runs(&options);
  CHECK(paddle_steps_count(steps) == count);
  double flops = 0;
  for (uint32_t i = 0; i < count; ++i) flops += paddle_steps_flops(steps, i);
  CHECK(flops >= 2 * 2 * 3 * 2);
  CHECK(paddle_steps_name(steps, count) == nullptr);
  succeeds(paddle_model_steps(model.get(), steps));
  CHECK(paddle_steps_seconds(steps, 0) == 0);
  paddle_steps_destroy(steps);
}

TEST_CASE_METHOD(Dense, "threads share a model") {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int k = 0; k < 100; ++k) {
        paddle_tensor* output = nullptr;
        paddle_status_destroy(run(model, input, &output));
        right += values(own(output).get()) == expected;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 400);
}

TEST_CASE("a model may have more inputs and outputs than a run keeps on the stack") {
  constexpr uint32_t kCount = 100;
  OnnxFile file;
  Floats data(kCount);
  std::vector<Tensor> owners;
  std::vector<const paddle_tensor*> inputs;
  for (uint32_t i = 0; i < kCount; ++i) {
    const std::string name = std::to_string(i);
    file.input(name, {1}).node("Neg", {name}, "-" + name).output("-" + name);
    data[i] = static_cast<float>(i);
    inputs.push_back(owners.emplace_back(wrap(&data[i], {1})).get());
  }
  std::vector<paddle_tensor*> outputs(kCount);
  succeeds(paddle_model_run(load(file.bytes()).get(), inputs.data(), kCount, outputs.data(), kCount, nullptr));
  for (uint32_t i = 0; i < kCount; ++i) CHECK(values(own(outputs[i]).get()) == Floats{-data[i]});
}

TEST_CASE("option structs from older and newer headers") {
  struct {
    paddle_model_options known;
    int64_t newer;
  } options = {};
  paddle_model* model = nullptr;
  fails(load(dense_model(), &model, &options.known), "struct_size");

  options.known = {.struct_size = offsetof(paddle_model_options, device), .threads = 1, .device = "not read"};
  succeeds(load(dense_model(), &model, &options.known));
  CHECK(paddle_model_threads(model) == 1);
  paddle_model_destroy(model);

  options.known = {.struct_size = sizeof options};
  succeeds(load(dense_model(), &model, &options.known));
  paddle_model_destroy(model);
  options.newer = 1;
  fails(load(dense_model(), &model, &options.known), "newer than this library", PADDLE_CODE_UNSUPPORTED);
  CHECK(model == nullptr);
}

TEST_CASE("no prefix of a model file crashes the loader") {
  const std::string file = dense_model();
  for (size_t size = 0; size < file.size(); ++size) {
    paddle_model* model = nullptr;
    fails(load(file.substr(0, size), &model), "", PADDLE_CODE_INVALID_MODEL);
    CHECK(model == nullptr);
  }
}

TEST_CASE("a tensor that cannot exist is refused") {
  paddle_tensor* tensor = nullptr;
  const auto create = [&](paddle_dtype dtype, const std::vector<int64_t>& shape) {
    return paddle_tensor_create(dtype, shape.data(), static_cast<uint32_t>(shape.size()), &tensor);
  };
  fails(create(99, {1}), "unknown element type 99");
  fails(create(PADDLE_DTYPE_FLOAT32, {2, -1}), "size -1");
  fails(create(PADDLE_DTYPE_FLOAT32, std::vector<int64_t>(13, 1)), "at most 12 axes");
  fails(create(PADDLE_DTYPE_FLOAT32, {1 << 30, 1 << 30, 1 << 30}), "too large", PADDLE_CODE_OUT_OF_MEMORY);

  alignas(4) char data[12] = {};
  const int64_t two = 2;
  fails(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, &two, 1, data, 4, PADDLE_MEMORY_HOST, &tensor), "needs 8 bytes");
  fails(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, &two, 1, data + 1, 8, PADDLE_MEMORY_HOST, &tensor), "aligned");
  fails(paddle_tensor_wrap(PADDLE_DTYPE_FLOAT32, &two, 1, nullptr, 8, PADDLE_MEMORY_HOST, &tensor), "data is NULL");
  CHECK(tensor == nullptr);
}

TEST_CASE("a list shares its items, which outlive it") {
  const int64_t three = 3;
  paddle_tensor* item = nullptr;
  succeeds(paddle_tensor_create(PADDLE_DTYPE_FLOAT32, &three, 1, &item));
  static_cast<float*>(paddle_tensor_data(item))[1] = 7;
  paddle_tensor* list = nullptr;
  fails(paddle_tensor_create_list(PADDLE_DTYPE_INT64, &item, 1, &list), "list of int64 is float32");
  succeeds(paddle_tensor_create_list(PADDLE_DTYPE_FLOAT32, &item, 1, &list));
  paddle_tensor_destroy(item);
  CHECK(paddle_tensor_list_size(list) == 1);
  fails(paddle_tensor_list_item(list, 1, &item), "no item 1");
  succeeds(paddle_tensor_list_item(list, 0, &item));
  paddle_tensor_destroy(list);
  CHECK(values(own(item).get()) == Floats{0, 7, 0});
}

TEST_CASE("getters and destroy calls take NULL") {
  CHECK(paddle_status_code(nullptr) == PADDLE_CODE_OK);
  CHECK(paddle_model_format(nullptr) == nullptr);
  CHECK(paddle_tensor_info_shape(paddle_model_output(nullptr, 0)) == nullptr);
  CHECK(paddle_tensor_data(nullptr) == nullptr);
  CHECK(paddle_steps_op(nullptr, 0) == nullptr);
  CHECK(paddle_dtype_name(-1) == nullptr);
  paddle_model_destroy(nullptr);
  paddle_session_destroy(nullptr);
  paddle_cancel_token_cancel(nullptr);
  paddle_model_trim(nullptr);
  paddle_session_trim(nullptr);
}

}  // namespace
}  // namespace oarlock::testing
