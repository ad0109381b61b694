// The lifetimes of handles and memory. test_client.py has the values and the messages.
#include <pd_inference_api.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <memory>
#include <thread>

#include "tests/capi/onnx_file.h"

namespace oarlock::testing {
namespace {

using Floats = std::vector<float>;
using Predictor = std::shared_ptr<PD_Predictor>;
using Port = std::shared_ptr<PD_Tensor>;

Predictor create(std::string file) {
  const std::shared_ptr<PD_Config> config(PD_ConfigCreate(), PD_ConfigDestroy);
  PD_ConfigSetModelBuffer(config.get(), file.data(), file.size(), nullptr, 0);
  file.assign(file.size(), 0);
  return {PD_PredictorCreate(config.get()), PD_PredictorDestroy};
}

Port input(const Predictor& predictor) { return {PD_PredictorGetInputHandle(predictor.get(), "x"), PD_TensorDestroy}; }
Port output(const Predictor& predictor) {
  return {PD_PredictorGetOutputHandle(predictor.get(), "y"), PD_TensorDestroy};
}

void reshape(const Port& port, std::vector<int32_t> shape) { PD_TensorReshape(port.get(), shape.size(), shape.data()); }

void feed(const Predictor& predictor, const Floats& rows) {
  reshape(input(predictor), {static_cast<int32_t>(rows.size() / 3), 3});
  PD_TensorCopyFromCpuFloat(input(predictor).get(), rows.data());
}

Floats read(const Port& port) {
  PD_OneDimArrayInt32* shape = PD_TensorGetShape(port.get());
  size_t count = 1;
  for (size_t i = 0; i < shape->size; ++i) count *= static_cast<size_t>(shape->data[i]);
  PD_OneDimArrayInt32Destroy(shape);
  Floats values(count);
  PD_TensorCopyToCpuFloat(port.get(), values.data());
  return values;
}

TEST_CASE("a handle outlives its predictor, and a clone its original") {
  Predictor original = create(dense_model());
  const Port y = output(original);
  feed(original, {1, 2, 3});
  REQUIRE(PD_PredictorRun(original.get()));
  const Predictor clone(PD_PredictorClone(original.get()), PD_PredictorDestroy);
  original.reset();
  CHECK(!PD_PredictorRun(clone.get()));
  feed(clone, {0, 0, 0});
  REQUIRE(PD_PredictorRun(clone.get()));
  CHECK(read(output(clone)) == Floats{10, 0});
  CHECK(read(y) == Floats{24, 1});
}

TEST_CASE("clones are made and run on many threads") {
  const Predictor original = create(dense_model());
  std::vector<int> right(4);
  std::vector<std::thread> threads;
  for (size_t i = 0; i < right.size(); ++i) {
    threads.emplace_back([&, i] {
      const Predictor own = i == 0 ? original : Predictor(PD_PredictorClone(original.get()), PD_PredictorDestroy);
      for (int round = 0; round < 100; ++round) {
        const auto x = static_cast<float>(100 * i) + static_cast<float>(round);
        feed(own, {x, 0, 0});
        right[i] += PD_PredictorRun(own.get()) && read(output(own)) == Floats{x + 10, 0};
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(right == std::vector<int>(4, 100));
}

TEST_CASE("addresses that the caller keeps serve later runs") {
  const Predictor predictor = create(dense_model());
  const Port x = input(predictor), y = output(predictor);
  reshape(x, {2, 3});
  float* in = PD_TensorMutableDataFloat(x.get(), PD_PLACE_CPU);
  std::fill_n(in, 6, 1.0f);
  REQUIRE(PD_PredictorRun(predictor.get()));
  PD_PlaceType place = PD_PLACE_UNK;
  int32_t size = 0;
  const float* out = PD_TensorDataFloat(y.get(), &place, &size);
  CHECK(place == PD_PLACE_CPU);
  CHECK(Floats(out, out + size) == Floats{16, 0, 16, 0});

  PD_PredictorClearIntermediateTensor(predictor.get());
  PD_PredictorTryShrinkMemory(predictor.get());
  reshape(x, {1, 3});
  in[2] = 5;
  REQUIRE(PD_PredictorRun(predictor.get()));
  CHECK(Floats(out, out + 2) == Floats{28, 3});

  feed(predictor, Floats(300, 0));
  REQUIRE(PD_PredictorRun(predictor.get()));
  CHECK(read(y).at(198) == 10);
}

TEST_CASE("after a mistake nothing stale is run or read, and the predictor recovers") {
  const Predictor predictor = create(dense_model());
  const Port x = input(predictor);
  feed(predictor, {1, 2, 3});
  REQUIRE(PD_PredictorRun(predictor.get()));
  SECTION("a larger shape without elements") { reshape(x, {2, 3}); }
  SECTION("a free axis") { reshape(x, {-1, 3}); }
  SECTION("a shape that overflows") { reshape(x, {1 << 30, 1 << 30, 1 << 30}); }
  SECTION("a shape that the weights cannot take") { reshape(x, {3, 1}); }
  SECTION("no shape") { PD_TensorReshape(x.get(), 2, nullptr); }
  SECTION("no data") { PD_TensorCopyFromCpuFloat(x.get(), nullptr); }
  SECTION("another type") { PD_TensorMutableDataInt64(x.get(), PD_PLACE_CPU); }
  CHECK(!PD_PredictorRun(predictor.get()));
  CHECK(read(output(predictor)).empty());
  feed(predictor, {1, 2, 3});
  REQUIRE(PD_PredictorRun(predictor.get()));
  CHECK(read(output(predictor)) == Floats{24, 1});
}

TEST_CASE("every kind of array is freed by its own call") {
  const Predictor predictor = create(dense_model());
  PD_IOInfosDestroy(PD_PredictorGetInputInfos(predictor.get()));
  PD_OneDimArrayCstrDestroy(PD_PredictorGetOutputNames(predictor.get()));

  size_t offsets[] = {0, 2, 5};
  PD_OneDimArraySize level = {3, offsets};
  PD_OneDimArraySize* levels[] = {&level, &level};
  PD_TwoDimArraySize lod = {2, levels};
  PD_TensorSetLod(input(predictor).get(), &lod);
  PD_TwoDimArraySize* copy = PD_TensorGetLod(input(predictor).get());
  CHECK((copy->size == 2 && copy->data[1]->size == 3 && copy->data[1]->data[2] == 5));
  PD_TwoDimArraySizeDestroy(copy);

  PD_Config* config = PD_ConfigCreate();
  PD_Cstr* summary = PD_ConfigSummary(config);
  CHECK(summary->size == std::string(summary->data).size() + 1);
  PD_CstrDestroy(summary);
  PD_ConfigDestroy(config);
}

}  // namespace
}  // namespace oarlock::testing
