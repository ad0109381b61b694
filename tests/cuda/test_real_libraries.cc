// What NVIDIA's own libraries make of our descriptors, as far as they work without a GPU.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "core/base/text.h"
#include "tests/cuda/cards.h"
#include "tests/cuda/fake_libraries.h"
#include "tests/cuda/plans.h"
#include "tests/support/library_layers.h"

namespace oarlock::cuda {
namespace {

using test::TestGraph;

Symbols open_or_skip(Library library) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  SKIP("NVIDIA's libraries leak while they look for a driver, and are not built for sanitizers");
#endif
  try {
    return open_library(library);
  } catch (const ModuleError& error) {
    SKIP(error.what());
  }
  return {};
}

// cuDNN can plan for a card that is only described to it. This puts the description wherever a handle would go.
class DescribedCard {
 public:
  explicit DescribedCard(int version) : api_{open_or_skip(Library::kCudnn)} {
    if (api_.runtime_version() / 1000 != 13) SKIP("this cuDNN is not for CUDA 13");
    const std::string json = concat(R"({"deviceVer":)", version, R"(,"maxSharedMemoryPerBlockOptin":)",
                                    version < 800 ? 65536 : 166912, kOtherProperties);
    REQUIRE(api_.create_descriptor(kProperties, &properties_) == 0);
    REQUIRE(api_.set(properties_, kJson, kAsText, std::ssize(json), json.data()) == 0);
    if (api_.finalize(properties_) != 0) SKIP("this cuDNN describes cards in another way");
    current = this;
  }
  ~DescribedCard() { api_.destroy_descriptor(properties_); }

  static void* find(const std::string& name) {
    if (name == "cudnnCreate") return fake::address([](void**) { return 0; });
    return name == "cudnnBackendSetAttribute" ? fake::address(set) : current->api_.symbols(name.c_str());
  }

 private:
  static constexpr int kProperties = 38, kJson = 2702, kAsText = 24, kHeuristicCard = 204, kPlanCard = 407;
  static constexpr const char* kOtherProperties =
      R"(,"multiProcessorCount":108,"warpSize":32,"maxSharedMemoryPerBlock":49152,"reservedSharedMemoryPerBlock":1024,)"
      R"("maxRegistersPerSM":65536,"maxCtasPerSM":16,"maxThreadsPerBlock":1024,"maxThreadsPerSM":2048,)"
      R"("regsPerBlock":65536,"maxGridSize":[2147483647,65535,65535],"maxBlockSize":[1024,1024,64],"pciDeviceId":0,)"
      R"("isTccDriver":0,"supportCoopLaunch":1,"smClockRateKHz":1410000,"memClockRateKHz":1215000,)"
      R"("l2CacheSize":41943040,"deviceName":"GPU","totalGlobalMem":42949672960,"cudaDeviceId":0,"driverVer":13000})";

  static int set(void* descriptor, int attribute, int type, int64_t count, const void* values) {
    const auto name_card = [&](int as) {
      return current->api_.set(descriptor, as, cudnn::kAsDescriptor, 1, &current->properties_);
    };
    if (attribute == cudnn::kGraphHandle) return 0;
    if (attribute == cudnn::kPlanHandle) return name_card(kPlanCard);
    if (attribute == cudnn::kHeuristicMode) REQUIRE(name_card(kHeuristicCard) == 0);
    return current->api_.set(descriptor, attribute, type, count, values);
  }

  static inline DescribedCard* current = nullptr;
  cudnn::Api api_;
  void* properties_ = nullptr;
};

TEST_CASE("the real cuBLASLt accepts our descriptors") {
  const cublaslt::Api api{open_or_skip(Library::kCublasLt)};
  for (const Math math : {Math::kHalf, Math::kTf32, Math::kExact}) {
    CHECK_NOTHROW(cublaslt::Description(api, {math, operand_type(math), 1, 4096, 768, 3072, true, true}));
    CHECK_NOTHROW(cublaslt::Description(api, {math, DType::kFloat32, 6, 17, 7, 5}));
  }
}

TEST_CASE("the real cuDNN finds a suitable engine for our convolutions") {
  open_or_skip(Library::kCublasLt);
  const int version = GENERATE(750, 800, 900);
  const DescribedCard card(version);
  fake::new_world();
  ModuleLibraries libraries(kAda, LibraryUse::kAlways, [](Library library) {
    return library == Library::kCudnn ? Symbols(DescribedCard::find) : fake::open(library);
  });
  for (unsigned seed = 0; seed < 180; ++seed) {
    CAPTURE(version, seed);
    TestGraph g(seed);
    add_any_convolution(g, 1 + static_cast<int>(seed / 3 % 3), seed / 9 % 2 == 1);
    CHECK(plan_of(g, static_cast<Math>(seed % 3), &libraries).calls.size() == 1);
  }
}

}  // namespace
}  // namespace oarlock::cuda
