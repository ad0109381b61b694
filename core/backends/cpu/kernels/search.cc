#include "core/backends/cpu/kernels/search.h"

#include "core/backends/cpu/kernels/movement.h"
#include "core/backends/cpu/kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::cpu::OARLOCK_ISA {
namespace {

using Keys = hn::Vec<Ints>;

// Integers that are larger for better elements.
HWY_INLINE Keys keys_of(Vec x, bool largest) {
  const Keys most = hn::Set(kInts, INT32_MAX);
  const Keys bits = hn::BitCast(kInts, hn::Add(x, hn::Zero(kFloats)));  // Turns -0 into 0.
  const Keys ordered = hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), most));
  return hn::Xor(hn::IfThenElse(hn::RebindMask(kInts, hn::IsNaN(x)), most, ordered), hn::Set(kInts, largest ? 0 : -1));
}

void best_of_columns(const op::ArgExtreme& search, InRows input, int64_t* positions, size_t rows, size_t columns) {
  for (size_t next = 0; next < columns; next += kLanes) {
    const size_t column = overlapping_start(next, columns);
    const Part part = part_at(column, columns);
    // Going from the preferred end, only a better element takes the place.
    size_t row = search.last ? rows - 1 : 0;
    Keys best = hn::Set(kInts, INT32_MIN);
    Keys best_row = hn::Set(kInts, static_cast<int32_t>(row));
    for (; row < rows; row += search.last ? SIZE_MAX : 1) {
      const Keys keys = keys_of(part.load(input.row(row) + column), search.largest);
      best_row = hn::IfThenElse(hn::Gt(keys, best), hn::Set(kInts, static_cast<int32_t>(row)), best_row);
      best = hn::Max(best, keys);
    }
    int32_t lanes[kLanes];
    hn::StoreU(best_row, kInts, lanes);
    std::copy_n(lanes, std::min(kLanes, columns - column), positions + column);
  }
}

// Of at least a vector of elements.
int64_t best_of_row(const op::ArgExtreme& search, const float* row, size_t columns) {
  const size_t last = columns - kLanes;
  Keys best = keys_of(load(row + last), search.largest);
  for (size_t i = 0; i < last; i += kLanes) best = hn::Max(best, keys_of(load(row + i), search.largest));
  best = hn::MaxOfLanes(kInts, best);
  for (size_t i = 0; i < columns; i += kLanes) {
    const size_t start = search.last ? last - std::min(i, last) : std::min(i, last);
    const auto is_best = hn::Eq(keys_of(load(row + start), search.largest), best);
    if (hn::AllFalse(kInts, is_best)) continue;
    return static_cast<int64_t>(
        start + (search.last ? hn::FindKnownLastTrue(kInts, is_best) : hn::FindKnownFirstTrue(kInts, is_best)));
  }
  return 0;  // Only if the caller changes its input meanwhile.
}

void best_of_rows(const op::ArgExtreme& search, InRows input, int64_t* positions, size_t rows, size_t columns) {
  constexpr size_t kShort = 3 * kLanes;  // Shorter rows are quicker as columns.
  constexpr size_t kAtOnce = 32;
  for (size_t row = 0; columns >= kShort && row < rows; ++row) {
    positions[row] = best_of_row(search, input.row(row), columns);
  }
  for (size_t row = 0; columns < kShort && row < rows; row += kAtOnce) {
    float transposed[kShort * kAtOnce];
    const size_t count = std::min(kAtOnce, rows - row);
    kMovement.transpose(input.from(row), {transposed, kAtOnce}, count, columns);
    best_of_columns(search, {transposed, kAtOnce}, positions + row, columns, count);
  }
}

Ranked* collect(bool largest, const float* row, Range positions, const Ranked* rival, Ranked* end) {
  const Ranked least = rival != nullptr ? *rival : INT64_MIN;
  const Keys threshold = hn::Set(kInts, static_cast<int32_t>(least >> 32));
  for (size_t start = positions.begin; start < positions.end; start += kLanes) {
    const Keys keys = keys_of(part_at(start, positions.end).load(row + start), largest);
    if (rival != nullptr && hn::AllFalse(kInts, hn::Gt(keys, threshold))) continue;
    int32_t lanes[kLanes];
    hn::StoreU(keys, kInts, lanes);
    for (size_t lane = 0; lane < std::min(kLanes, positions.end - start); ++lane) {
      const Ranked ranked = int64_t{lanes[lane]} << 32 | ~static_cast<uint32_t>(start + lane);
      *end = ranked;
      end += ranked > least ? 1 : 0;
    }
  }
  return end;
}

}  // namespace

const SearchKernels kSearch = {best_of_rows, best_of_columns, collect};

}  // namespace oarlock::cpu::OARLOCK_ISA
HWY_AFTER_NAMESPACE();
