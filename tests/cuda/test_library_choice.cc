// Which steps go to cuBLASLt and cuDNN, and what happens without them.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/graph/ops/recurrent.h"
#include "tests/cuda/cards.h"
#include "tests/cuda/fake_libraries.h"
#include "tests/cuda/plans.h"

namespace oarlock::cuda {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::TestGraph;

// Plans read no elements.
ValueId blank(TestGraph& g, const Shape& shape) { return g.input(Tensor(DType::kFloat32, shape)); }
ValueId zeros(TestGraph& g, const Shape& shape) { return g.constant(Tensor::zeros(DType::kFloat32, shape)); }

struct Setting {
  Card card = kAda;
  Math math = Math::kTf32;
  LibraryUse use = LibraryUse::kAuto;

  std::string steps_of(const TestGraph& g) const {
    ModuleLibraries libraries(card, use, fake::open);
    return outline(plan_of(g, math, &libraries));
  }
  std::string product(int64_t rows, int64_t depth, int64_t outputs, op::Unary activation = {}) const {
    TestGraph g;
    g.output(g.add(op::MatMul{.activation = activation},
                   {blank(g, {rows, depth}), zeros(g, {depth, outputs}), zeros(g, {outputs})}));
    return steps_of(g);
  }
  std::string convolution(const Shape& image, int64_t outputs, int64_t kernel, int64_t groups = 1) const {
    TestGraph g;
    const op::Window window = op::Window::dense(Dims::filled(image.rank() - 2, kernel));
    Shape filter = window.kernel;
    filter.insert(0, image.back() / groups);
    filter.insert(0, outputs);
    g.output(g.add(op::Conv{window, groups}, {blank(g, image), zeros(g, filter)}));
    return steps_of(g);
  }
  std::string recurrent(int64_t batch, int64_t units) const {
    TestGraph g;
    g.output(g.add(op::Recurrent{.cell = op::Cell::kPlain, .f = {op::UnaryKind::kTanh}},
                   {blank(g, {2, batch, units}), zeros(g, {units, units})}));
    return steps_of(g);
  }
};

const Shape kVolume = {1, 4, 4, 4, 8};
const Request kLargeProduct = {
    {.kind = Step::kProduct, .product = {Math::kTf32, DType::kFloat32, 1, 4096, 768, 768}}, 0, true};

TEST_CASE("large layers go to the libraries, and an exact GELU does not go with them") {
  fake::new_world();
  const Setting setting = GENERATE(Setting{kAda, Math::kExact}, Setting{kTuring}, Setting{kHopper});
  CHECK(setting.product(4096, 768, 768) == "Product");
  CHECK(setting.product(4096, 768, 768, {op::UnaryKind::kGelu}) == "Product Map");
  CHECK(setting.convolution({32, 14, 14, 1024}, 256, 1) == "Product");
  CHECK(setting.convolution({32, 16, 16, 256}, 256, 3) == "Convolution");
  CHECK(setting.recurrent(1, 1024) == "RecurrentCall");
  CHECK(setting.recurrent(4096, 256) == "RecurrentCall");
}

TEST_CASE("Hopper keeps its own kernels in fp16 and fp32") {
  fake::new_world();
  CHECK(Setting{kAda, Math::kHalf}.product(4096, 768, 768).find("Product") != std::string::npos);
  CHECK(Setting{kHopper, Math::kHalf}.product(4096, 768, 768) == "Map Gemm");
  CHECK(Setting{kHopper, Math::kHalf}.convolution({32, 16, 16, 256}, 256, 3) == "Map Gemm");
  CHECK(Setting{kHopper, Math::kExact}.product(4096, 768, 768) == "Gemm");
}

TEST_CASE("small batches and thin layers open no library") {
  const fake::World& world = fake::new_world();
  const Setting setting;
  CHECK(setting.product(128, 768, 6144) == "Gemm");
  CHECK(setting.product(100000, 64, 256) == "Gemm");
  CHECK(setting.convolution({1, 240, 240, 256}, 64, 3) == "Gemm");
  CHECK(setting.convolution({7, 120, 120, 256}, 256, 1) == "Gemm");
  CHECK(setting.convolution({32, 56, 56, 256}, 256, 3, 256) == "Depthwise");
  CHECK(setting.recurrent(6, 256) == "Recurrent");
  CHECK(world.opened == 0);
}

TEST_CASE("without the libraries, kernels stand in where there are any") {
  fake::new_world().missing = {Library::kCublasLt, Library::kCudnn};
  const Setting setting;
  CHECK(setting.product(4096, 768, 768) == "Gemm");
  CHECK(setting.convolution({32, 16, 16, 256}, 256, 3) == "Gemm");
  CHECK(setting.recurrent(1, 1024) == "Recurrent");
  CHECK_THROWS_WITH(setting.convolution(kVolume, 8, 3), ContainsSubstring("no cuDNN. The GPU needs it for 3-D"));
  CHECK_THROWS_WITH(setting.recurrent(1, 2049), ContainsSubstring("no cuBLASLt. The GPU needs it for a recurrent"));
  CHECK_THROWS_WITH(Setting{.use = LibraryUse::kAlways}.product(2, 8, 8), "no cuBLASLt");
}

TEST_CASE("what has no kernel goes to a library whatever its size, or to the CPU if they are turned off") {
  const fake::World& world = fake::new_world();
  CHECK(Setting{.use = LibraryUse::kNever}.convolution(kVolume, 8, 3) == "host");
  CHECK(Setting{.use = LibraryUse::kNever}.recurrent(1, 2049) == "host");
  CHECK(Setting{.use = LibraryUse::kNever}.product(4096, 768, 768) == "Gemm");
  CHECK(world.opened == 0);
  CHECK(Setting{kHopper, Math::kExact}.convolution(kVolume, 8, 3) == "Convolution");
  CHECK(Setting{kHopper, Math::kExact}.recurrent(1, 2049) == "RecurrentCall");
}

TEST_CASE("a convolution that cuDNN declines goes to a kernel or the CPU") {
  fake::World& world = fake::new_world();
  world.failing = "cudnnBackendFinalize";
  world.status = 3002;
  CHECK(Setting{.use = LibraryUse::kAlways}.convolution({1, 4, 4, 8}, 8, 3) == "Gemm");
  CHECK(Setting().convolution(kVolume, 8, 3) == "host");
  CHECK(world.objects == 0);
}

TEST_CASE("cuDNN is not used if it is for another CUDA, or without cuBLASLt") {
  fake::new_world().cudnn_runtime = 12090;
  CHECK_THROWS_WITH(Setting().convolution(kVolume, 8, 3), ContainsSubstring("for CUDA 12; install nvidia-cudnn-cu13"));
  fake::new_world().missing = {Library::kCublasLt};
  CHECK_THROWS_WITH(Setting().convolution(kVolume, 8, 3), ContainsSubstring("no cuBLASLt"));
}

TEST_CASE("a library that is wanted and fails is remarked on once") {
  fake::World& world = fake::new_world();
  world.failing = GENERATE("cublasLtCreate", "cublasLtMatmulAlgoGetHeuristic");
  world.status = GENERATE(7, 15);
  ModuleLibraries libraries(kAda, LibraryUse::kAuto, fake::open);
  const Answer first = libraries.plan(kLargeProduct);
  REQUIRE((first.call == nullptr && first.remark != nullptr));
  CHECK(first.remark == world.failing + " failed: a fake status");
  CHECK(libraries.plan(kLargeProduct).remark == nullptr);
  CHECK(world.opened == 1);
}

TEST_CASE("a call lasts until its last user releases it") {
  const fake::World& world = fake::new_world();
  ModuleLibraries libraries(kAda, LibraryUse::kAuto, fake::open);
  const ModuleCall* call = libraries.plan(kLargeProduct).call;
  CHECK(libraries.plan(kLargeProduct).call == call);
  libraries.release(call);
  CHECK(world.objects > 1);
  libraries.release(call);
  CHECK(world.objects == 1);
}

TEST_CASE("OARLOCK_CUDA_LIBRARIES takes three words") {
  CHECK((parse_library_use(nullptr) == LibraryUse::kAuto && parse_library_use("") == LibraryUse::kAuto));
  CHECK((parse_library_use("never") == LibraryUse::kNever && parse_library_use("always") == LibraryUse::kAlways));
  CHECK_THROWS_WITH(parse_library_use("off"), ContainsSubstring("must be auto, never or always"));
}

}  // namespace
}  // namespace oarlock::cuda
