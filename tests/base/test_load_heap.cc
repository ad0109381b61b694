#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <random>
#include <vector>

#include "core/base/load_heap.h"
#include "core/base/tensor.h"

namespace oarlock {
namespace {

TEST_CASE("blocks keep their contents while others come and go, and after the heap has closed") {
  std::mt19937 random(3);
  std::vector<Tensor> blocks(40);
  {
    const LoadHeap heap;
    for (int round = 0; round < 400; ++round) {
      const size_t index = random() % blocks.size();
      // One block is larger than a whole region of the heap.
      blocks[index] = Tensor(DType::kUInt8, {round == 200 ? 70'000'000 : static_cast<int64_t>(random() % 300'000)});
      std::fill_n(blocks[index].data<uint8_t>(), blocks[index].size(), static_cast<uint8_t>(index + 1));
    }
  }
  for (size_t index = 0; index < blocks.size(); index += 2) blocks[index] = {};
  for (size_t index = 1; index < blocks.size(); index += 2) {
    const std::span<uint8_t> bytes = blocks[index].values<uint8_t>();
    CHECK(static_cast<size_t>(std::count(bytes.begin(), bytes.end(), index + 1)) == bytes.size());
  }
}

}  // namespace
}  // namespace oarlock
