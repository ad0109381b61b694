// What the command line cannot ask of paddle/inspect.h. tests/cli covers the rest.
#include <paddle/capi.h>

#include <catch2/catch_test_macros.hpp>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>

#include "tests/capi/onnx_file.h"

namespace oarlock::testing {
namespace {

paddle_code code_of(paddle_status* status) {
  const paddle_code code = paddle_status_code(status);
  paddle_status_destroy(status);
  return code;
}

std::shared_ptr<paddle_graph> graph_of(const std::string& contents) {
  const auto path = std::filesystem::temp_directory_path() / ("oarlock" + std::to_string(std::random_device()()));
  std::ofstream(path, std::ios::binary) << contents;
  paddle_graph* graph = nullptr;
  const paddle_code code = code_of(paddle_graph_load(path.string().c_str(), nullptr, nullptr, &graph));
  std::filesystem::remove(path);
  REQUIRE(code == PADDLE_CODE_OK);
  return {graph, paddle_graph_destroy};
}

TEST_CASE("sections of a graph join end to end, and outlive it") {
  auto graph = graph_of(dense_model());
  paddle_model* sections[2] = {};
  REQUIRE(code_of(paddle_graph_compile(graph.get(), 0, 2, 0, &sections[0])) == PADDLE_CODE_OK);
  REQUIRE(code_of(paddle_graph_compile(graph.get(), 2, 3, 1, &sections[1])) == PADDLE_CODE_OK);
  graph.reset();

  const int64_t shape[] = {1, 3};
  paddle_tensor* values[3] = {};
  REQUIRE(code_of(paddle_tensor_create(PADDLE_DTYPE_FLOAT32, shape, 2, &values[0])) == PADDLE_CODE_OK);
  for (int i = 0; i < 2; ++i) {
    REQUIRE(code_of(paddle_model_run(sections[i], &values[i], 1, &values[i + 1], 1, nullptr)) == PADDLE_CODE_OK);
    const auto* result = static_cast<const float*>(paddle_tensor_data(values[i + 1]));
    CHECK(result[0] == 10);
    CHECK(result[1] == (i == 0 ? -1 : 0));
    paddle_model_destroy(sections[i]);
  }
  for (paddle_tensor* value : values) paddle_tensor_destroy(value);
}

TEST_CASE("a graph refuses wrong arguments") {
  const auto graph = graph_of(dense_model());
  const auto unloadable = graph_of(OnnxFile().input("x", {1}).node("Scull", {"x"}, "y").output("y").bytes());
  paddle_model* model = nullptr;
  paddle_text* json = nullptr;
  const paddle_tensor* inputs[2] = {};
  CHECK(code_of(paddle_graph_compile(unloadable.get(), 0, 0, 0, &model)) == PADDLE_CODE_UNSUPPORTED);
  for (paddle_status* status : {
           paddle_graph_compile(graph.get(), 0, 4, 0, &model),
           paddle_graph_compile(graph.get(), 2, 1, 0, &model),
           paddle_graph_compile(nullptr, 0, 0, 0, &model),
           paddle_graph_describe(graph.get(), 2, nullptr, 0, &json),
           paddle_graph_describe(graph.get(), 0, inputs, 1, &json),
           paddle_graph_describe(graph.get(), 0, inputs, 2, &json),
           paddle_graph_describe(nullptr, 0, nullptr, 0, &json),
           paddle_system_describe(nullptr),
       }) {
    CHECK(code_of(status) == PADDLE_CODE_INVALID_ARGUMENT);
  }
  CHECK(model == nullptr);
  CHECK(paddle_text_data(json) == nullptr);
}

}  // namespace
}  // namespace oarlock::testing
