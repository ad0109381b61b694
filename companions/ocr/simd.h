// The 128-bit vectors that every processor has. Nearly all the time is the models', so no wider ones are dispatched to.
#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

namespace oarlock::ocr {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kLanes = 4;
constexpr hn::FixedTag<float, kLanes> kFloats;
constexpr hn::FixedTag<int32_t, kLanes> kInts;
constexpr hn::FixedTag<uint8_t, kLanes> kBytes;

}  // namespace oarlock::ocr
