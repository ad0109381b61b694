// A Paddle program apart from how its file spells it. Operators, slots and attributes have their Fluid names.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"

namespace oarlock::paddle {

constexpr size_t kMaxLevels = 8;

struct Slot {
  std::string name;
  std::vector<std::string> variables;  // Never empty.
};

// A single value is a list of one, and a bool is an integer. An attribute that is given as a tensor is instead an
// input slot of its name.
struct Attribute {
  std::string name;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
};

struct Operator {
  std::string type;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Attribute> attributes;               // Without those that is_inert() accepts.
  std::vector<std::vector<Operator>> bodies = {};  // A loop's one, or a branch's one or two.
};

struct Variable {
  std::optional<TensorType> declared;  // Empty unless it is a dense tensor of an element type that we have.
  std::optional<DType> item_type;      // Set if it is an array of tensors.
  size_t levels = 0;                   // Of sequence offsets, which Paddle calls LoD.
  bool is_weight = false;
};

struct Program {
  // Sorted by name as bytes, which is the order of a combined weights file.
  std::map<std::string, Variable, std::less<>> variables;
  std::vector<Operator> operators;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

// Whether an attribute changes no result of any operator at inference: it is a note, a hint or a training setting.
bool is_inert(std::string_view attribute);

// The element type that Paddle numbers `code`, if we have it.
std::optional<DType> element_type(int64_t code);

}  // namespace oarlock::paddle
