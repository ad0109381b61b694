// One input of a fuzzer: a model's files, what it is fed, and perhaps the C calls to make with them. It is stored as a
// protobuf message, with the field numbers below; cases.py writes it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "paddle/model.h"

namespace oarlock::fuzz {

enum CaseField : uint8_t { kGraph = 1, kWeights, kNamedFile, kArray, kOutput, kVariant, kCall };

struct Array {
  std::string name;            // 1
  std::vector<int64_t> shape;  // 2
  std::string elements;        // 3: repeated for as long as they are needed.
  uint64_t items = 0;          // 4: how often a list holds it.
};

struct Call {
  std::string name;                // 1
  std::vector<int64_t> arguments;  // 2
};

struct Case {
  static Case parse(std::string_view bytes);

  std::string graph;
  std::string weights;
  std::map<std::string, std::string> named;  // Each a message of a name (1) and its content (3).
  std::vector<Array> arrays;
  std::vector<std::string> outputs;
  uint64_t variant = 0;  // Picks the device, the precision, the threads and the size of free axes.
  std::vector<Call> calls;
};

// Makes the case's calls, or if it has none, loads its model and runs it. Returns the message of a failure that only
// a fault of the engine can cause, or else nothing.
std::string run_case(std::string_view bytes);

// What the two kinds of case share.
class Harness {
 public:
  using TensorHandle = std::unique_ptr<paddle_tensor, decltype(&paddle_tensor_destroy)>;
  static constexpr size_t kMostTensorBytes = 1 << 20;

  explicit Harness(const Case& given) : case_(given) {}

  const Case& given() const { return case_; }
  const std::string& fault() const { return fault_; }
  // Takes the status, and returns whether it is a success.
  bool check(paddle_status* status);
  // Null if it fails.
  paddle_model* load(uint64_t variant);
  // Null if the array is too large.
  TensorHandle make_tensor(paddle_dtype dtype, const Array& array);
  // The case's array for this input, or else one that suits it.
  TensorHandle make_input(const paddle_tensor_info* info, uint64_t variant);
  // So that the sanitizer sees every element.
  void read(const paddle_tensor* tensor);
  // These end a run that the model has made long.
  paddle_run_options run_options();

 private:
  static int32_t PD_CALL is_late(void* polls);

  const Case& case_;
  std::string fault_;
  std::string last_read_;
  int polls_ = 0;
};

void make_calls(Harness& harness);

}  // namespace oarlock::fuzz
