#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <paddle/oarlock.hpp>

#include "tests/capi/onnx_file.h"

namespace oarlock::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;

static_assert(!std::is_copy_constructible_v<Model> && std::is_nothrow_move_constructible_v<Tensor>);

Model load(const std::string& file, const ModelOptions& options = {}) {
  return Model::from_memory(file.data(), file.size(), options);
}

Floats values(const Tensor& tensor) { return {tensor.data<float>(), tensor.data<float>() + tensor.size()}; }

template <class Body>
paddle_code code_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.code();
  }
  return PADDLE_CODE_OK;
}

TEST_CASE("the wrapper describes and runs a model") {
  const Model model = load(dense_model());
  CHECK(model.inputs().at(0).shape == Shape{-1, 3});
  CHECK(model.outputs().at(model.output_index("y")).name == "y");
  CHECK(model.parameter_count() == 8);
  CHECK(!model.steps().empty());

  Floats x = {1, 2, 3};
  const Tensor input = Tensor::wrap(x, {1, 3});
  std::vector<Tensor> outputs = model.run({input});
  CHECK(outputs.at(0).shape() == Shape{1, 2});
  CHECK(values(outputs[0]) == Floats{24, 1});

  const void* place = outputs[0].raw();
  x[0] = 0;
  model.trim();
  model.run_into({input}, outputs);
  CHECK(outputs[0].raw() == place);
  CHECK(values(outputs[0]) == Floats{23, 2});
}

TEST_CASE("a wrapped session outlives its model, and can be profiled") {
  Session session(load(dense_model()));
  const Steps profile;
  RunOptions options;
  options.profile = profile.get();
  session.trim();
  CHECK(values(session.run({Tensor(PADDLE_DTYPE_FLOAT32, {1, 3})}, options).at(0)) == Floats{10, 0});
  CHECK(profile.read().at(0).flops > 0);
}

TEST_CASE("the wrapper passes more tensors than fit on its stack") {
  OnnxFile file;
  std::vector<Tensor> inputs;
  for (int i = 0; i < 70; ++i) {
    const std::string x = "x" + std::to_string(i), y = "y" + std::to_string(i);
    file.input(x, {1}).node("Neg", {x}, y).output(y);
    *inputs.emplace_back(PADDLE_DTYPE_FLOAT32, Shape{1}).data<float>() = static_cast<float>(i);
  }
  CHECK(values(load(file.bytes()).run(inputs).at(69)) == Floats{-69});
}

TEST_CASE("the wrapper's failures are exceptions") {
  const Model model = load(dense_model());
  const Floats x = {1, 2, 3};
  CHECK(code_of([] { Model("no such file"); }) == PADDLE_CODE_IO);
  CHECK_THROWS_WITH(model.input_index("z"), ContainsSubstring("'x'"));
  CHECK_THROWS_WITH(model.run({Tensor()}), ContainsSubstring("missing"));
  CHECK_THROWS_WITH(Tensor::wrap(x, {3}).data<int32_t>(), "the tensor is float32, not int32");
  CHECK(code_of([&] { Tensor::wrap(x, {4}); }) == PADDLE_CODE_INVALID_ARGUMENT);
  CHECK(code_of([] { Model().run({}); }) == PADDLE_CODE_INVALID_ARGUMENT);
  ModelOptions limited;
  limited.max_nodes = 1;
  CHECK(code_of([&] { load(dense_model(), limited); }) == PADDLE_CODE_INVALID_MODEL);
}

TEST_CASE("the wrapper stops calls") {
  const Model model = load(dense_model());
  RunOptions options;
  const auto run = [&] { model.run({Tensor(PADDLE_DTYPE_FLOAT32, {1, 3})}, options); };
  CancelToken token;
  options.cancel_token = token.get();
  token.cancel();
  CHECK(code_of(run) == PADDLE_CODE_CANCELLED);
  token.rearm();
  CHECK(code_of(run) == PADDLE_CODE_OK);

  options.set_timeout(0s);
  CHECK(code_of(run) == PADDLE_CODE_DEADLINE_EXCEEDED);
  options.set_timeout(1us);
  CHECK(options.timeout_ms == 1);
  options.set_timeout(2s);
  CHECK(options.timeout_ms == 2000);
  options.set_timeout(100000h);
  CHECK(options.timeout_ms == INT32_MAX);

  auto changeable = [asked = 0]() mutable { return ++asked == 2 ? true : asked == 3 ? throw 0 : false; };
  options.stop_when(changeable);
  for (const int32_t answer : {0, 1, 1}) CHECK(options.should_stop(options.should_stop_context) == answer);
}

TEST_CASE("a wrapped log listens while it lives") {
  int messages = 0;
  {
    const Log log([&](paddle_log_level, const char*) { ++messages; }, PADDLE_LOG_INFO);
    load(dense_model());
  }
  CHECK(std::exchange(messages, 0) > 0);
  load(dense_model());
  CHECK(messages == 0);
}

TEST_CASE("the wrapper makes lists and fills a batch from pixels") {
  std::vector<Tensor> batches;
  batches.emplace_back(PADDLE_DTYPE_FLOAT32, Shape{2, 1, 1, 1});
  const uint8_t pixels[] = {10, 30};
  CHECK(image_to_tensor(Image(PADDLE_PIXEL_FORMAT_GRAY, pixels, 2, 1), batches[0], ImageOptions(), 1).scale_x == 2);
  const Tensor list = Tensor::list(PADDLE_DTYPE_FLOAT32, batches);
  batches.clear();
  CHECK(list.is_list());
  CHECK(values(list.items().at(0)) == Floats{0, 20});
}

}  // namespace
}  // namespace oarlock::testing
