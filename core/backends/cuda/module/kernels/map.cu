// Strided copies, conversions and chains of elementwise operators.
#include "core/backends/cuda/module/kernels/activation.cuh"

namespace oarlock::cuda {
namespace {

using op::BinaryKind;
using op::UnaryKind;

// Axis 0 is the innermost here, and counts runs.
struct Arguments {
  Map map;
  void* data[kSlots];
  Divisor sizes[Map::kMaxRank];
  Activator activators[Map::kMaxInstructions];
  int count;
};

__device__ __noinline__ float unary(UnaryKind kind, float x) {
  switch (kind) {
    case UnaryKind::kAbs:
      return fabsf(x);
    case UnaryKind::kNeg:
      return -x;
    case UnaryKind::kSign:
      return x > 0 ? 1 : x < 0 ? -1 : x;
    case UnaryKind::kFloor:
      return floorf(x);
    case UnaryKind::kCeil:
      return ceilf(x);
    case UnaryKind::kRound:
      return rintf(x);
    case UnaryKind::kReciprocal:
      return 1 / x;
    case UnaryKind::kSqrt:
      return sqrtf(x);
    case UnaryKind::kExp:
      return expf(x);
    case UnaryKind::kLog:
      return logf(x);
    case UnaryKind::kErf:
      return erff(x);
    case UnaryKind::kSoftplus:
      return larger(x, 0) + log1pf(expf(-fabsf(x)));
    case UnaryKind::kSin:
      return sinf(x);
    case UnaryKind::kCos:
      return cosf(x);
    case UnaryKind::kNot:
      return x == 0;
    default:
      return x != x;
  }
}

template <class Value>
OARLOCK_DEVICE Value common_binary(BinaryKind kind, Value a, Value b) {
  switch (kind) {
    case BinaryKind::kAdd:
      return a + b;
    case BinaryKind::kSub:
      return a - b;
    case BinaryKind::kMul:
      return a * b;
    case BinaryKind::kMax:
      return a > b || a != a ? a : b;
    case BinaryKind::kMin:
      return a < b || a != a ? a : b;
    case BinaryKind::kPRelu:
      return a < 0 ? a * b : a;
    case BinaryKind::kAnd:
      return int64_t(a) & int64_t(b);
    case BinaryKind::kOr:
      return int64_t(a) | int64_t(b);
    case BinaryKind::kXor:
      return int64_t(a) ^ int64_t(b);
    case BinaryKind::kEqual:
      return a == b;
    case BinaryKind::kLess:
      return a < b;
    default:
      return a <= b;
  }
}

__device__ __noinline__ float binary(BinaryKind kind, float a, float b) {
  if (kind == BinaryKind::kPow) return b == 2 ? a * a : powf(a, b);
  return kind == BinaryKind::kDiv ? a / b : common_binary(kind, a, b);
}

OARLOCK_DEVICE int64_t binary(BinaryKind kind, int64_t a, int64_t b) { return common_binary(kind, a, b); }

// Calls `function` with `data` as a pointer to its own type.
template <class Function>
OARLOCK_DEVICE void as_integers(void* data, DType type, const Function& function) {
  switch (type) {
    case DType::kInt64:
      return function(static_cast<int64_t*>(data));
    case DType::kInt32:
      return function(static_cast<int32_t*>(data));
    case DType::kInt8:
      return function(static_cast<int8_t*>(data));
    default:
      return function(static_cast<uint8_t*>(data));
  }
}

template <class Value, int kRun>
class Operands {
 public:
  using Values = Run<Value, kRun>;

  OARLOCK_DEVICE Operands(const Arguments& a, int index) : a_(a) {
#pragma unroll
    for (int axis = 0; axis < Map::kMaxRank; ++axis) place_[axis] = axis < a.map.rank ? a.sizes[axis].peel(index) : 0;
    place_[0] *= kRun;
  }

  OARLOCK_DEVICE Values read(int slot) const {
    const Map::Operand& operand = a_.map.operands[slot];
    const int offset = offset_in(operand);
    Value single = 0;
    if constexpr (std::is_same_v<Value, float>) {
      if (is_float(operand.type)) {
        const FloatArray array = array_of(slot);
        if (kRun == 1 || operand.strides[0] == 1) return array.get<kRun>(offset);
        single = array.get<1>(offset)[0];
      }
    }
    if constexpr (kRun == 1) as_integers(a_.data[slot], operand.type, [&](const auto* data) { single = data[offset]; });
    Values values;
#pragma unroll
    for (int e = 0; e < kRun; ++e) values[e] = single;
    return values;
  }

  OARLOCK_DEVICE void write(const Values& values) const {
    const Map::Operand& operand = a_.map.operands[kOutput];
    const int offset = offset_in(operand);
    if constexpr (std::is_same_v<Value, float>) {
      if (kRun > 1 || is_float(operand.type)) return array_of(kOutput).set(offset, values);
    }
    const int64_t value = operand.type == DType::kBool ? values[0] != 0 : static_cast<int64_t>(values[0]);
    as_integers(a_.data[kOutput], operand.type, [&](auto* data) { data[offset] = value; });
  }

 private:
  OARLOCK_DEVICE FloatArray array_of(int slot) const {
    FloatArray array;
    array.data = a_.data[slot];
    array.is_half = a_.map.operands[slot].type == DType::kFloat16;
    return array;
  }
  OARLOCK_DEVICE int offset_in(const Map::Operand& operand) const {
    int offset = place_[0] * operand.strides[0] + place_[1] * operand.strides[1] + place_[2] * operand.strides[2];
    if (a_.map.rank <= 3) return offset;
#pragma unroll
    for (int axis = 3; axis < Map::kMaxRank; ++axis) offset += place_[axis] * operand.strides[axis];
    return offset;
  }

  const Arguments& a_;
  int place_[Map::kMaxRank];
};

template <class Value, int kRun>
__global__ void map_elements(const __grid_constant__ Arguments a) {
  const Operands<Value, kRun> operands(a, thread_index());
  wait_for_inputs();
  if (thread_index() >= a.count) return;
  Run<Value, kRun> value = {};
  if (a.data[kInput] != nullptr) value = operands.read(kInput);
#pragma unroll 1
  for (int i = 0; i < a.map.instruction_count; ++i) {
    const Map::Instruction& instruction = a.map.instructions[i];
    if (instruction.code == Map::kUnary) {
      if constexpr (std::is_same_v<Value, float>) {
        const auto kind = static_cast<UnaryKind>(instruction.kind);
        if (kind <= UnaryKind::kLastActivation) {
          a.activators[i].apply<float>(value);
        } else {
#pragma unroll
          for (int e = 0; e < kRun; ++e) value[e] = unary(kind, value[e]);
        }
      }
      continue;
    }
    const Run<Value, kRun> other = operands.read(instruction.operand);
    if (instruction.code == Map::kSelect) {
      const Run<Value, kRun> otherwise = operands.read(instruction.operand + 1);
#pragma unroll
      for (int e = 0; e < kRun; ++e) value[e] = value[e] != 0 ? other[e] : otherwise[e];
      continue;
    }
    const auto kind = static_cast<BinaryKind>(instruction.kind);
    const bool reversed = instruction.code == Map::kReversed;
#pragma unroll
    for (int e = 0; e < kRun; ++e) {
      value[e] = kind == BinaryKind::kAdd ? value[e] + other[e]
                 : kind == BinaryKind::kMul
                     ? value[e] * other[e]
                     : binary(kind, reversed ? other[e] : value[e], reversed ? value[e] : other[e]);
    }
  }
  operands.write(value);
}

// The same work with the innermost axis first, and neighbouring axes merged where every operand allows it.
Map collapse(const Map& map) {
  Map result = map;
  result.rank = 0;
  for (int axis = map.rank - 1; axis >= 0; --axis) {
    if (map.shape[axis] == 1) continue;
    const int last = result.rank - 1;
    bool merges = last >= 0;
    for (int i = 0; merges && i < map.operand_count; ++i) {
      merges = map.operands[i].strides[axis] == int64_t{result.operands[i].strides[last]} * result.shape[last];
    }
    if (merges) {
      result.shape[last] *= map.shape[axis];
      continue;
    }
    result.shape[result.rank] = map.shape[axis];
    for (int i = 0; i < map.operand_count; ++i) result.operands[i].strides[result.rank] = map.operands[i].strides[axis];
    ++result.rank;
  }
  return result;
}

bool moves_in_fours(const Map& map, void* const* data) {
  if (map.integer || map.rank == 0 || map.shape[0] % 4 != 0) return false;
  for (int i = 0; i < map.operand_count; ++i) {
    const Map::Operand& operand = map.operands[i];
    if (!is_float(operand.type)) return false;
    if (operand.strides[0] == 0) continue;
    const size_t alignment = operand.type == DType::kFloat16 ? 8 : 16;
    if (operand.strides[0] != 1 || reinterpret_cast<uintptr_t>(data[i]) % alignment != 0) return false;
    for (int axis = 1; axis < map.rank; ++axis) {
      if (operand.strides[axis] % 4 != 0) return false;
    }
  }
  return true;
}

}  // namespace

void enqueue(Queue& queue, const Map& map, void* const* data) {
  Arguments arguments = {.map = collapse(map), .count = 1};
  std::copy(data, data + kSlots, arguments.data);
  const bool fours = moves_in_fours(arguments.map, data);
  for (int axis = 0; axis < arguments.map.rank; ++axis) {
    arguments.sizes[axis] = arguments.map.shape[axis] / (fours && axis == 0 ? 4 : 1);
    arguments.count *= arguments.sizes[axis].value;
  }
  for (int i = 0; i < map.instruction_count; ++i) {
    const Map::Instruction& instruction = map.instructions[i];
    arguments.activators[i] = Activation{static_cast<UnaryKind>(instruction.kind), instruction.alpha, instruction.beta};
  }
  queue.launch(map.integer ? map_elements<int64_t, 1>
               : fours     ? map_elements<float, 4>
                           : map_elements<float, 1>,
               Grid::covering(arguments.count, 256), arguments);
}

}  // namespace oarlock::cuda
