#include "core/runtime/model.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/memory.h"

namespace oarlock {
namespace {

size_t index_of(std::string_view name, const std::vector<TensorInfo>& tensors, std::string_view role) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].name == name) return i;
  }
  std::string known;
  for (const TensorInfo& tensor : tensors) known += concat(known.empty() ? "" : ", ", quote(tensor.name));
  fail(ErrorCode::kInvalidArgument, "the model has no ", role, " named ", quote(name), "; it has ",
       known.empty() ? "none" : known);
}

// A wrong size is found by the operator that it breaks, so say which inputs led there.
[[noreturn]] void fail_with_inputs(const Error& error, const ModelInfo& info, std::span<const Tensor> inputs) {
  std::string given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    given +=
        concat(i == 0 ? " (with input " : "; input ", quote(info.inputs[i].name), " as ", TensorType::of(inputs[i]));
    if (!info.inputs[i].declared.admits(inputs[i])) given += concat(", declared as ", info.inputs[i].declared);
  }
  fail(error.code(), error.what(), given, given.empty() ? "" : ")");
}

void give_to_caller(const Tensor& output) {
  if (!output.is_list()) return stop_charging(output.owner());
  for (const Tensor& item : output.items()) give_to_caller(item);
}

}  // namespace

Model::Model(ModelInfo info, std::unique_ptr<const Program> program, std::shared_ptr<Budget> budget)
    : info_(std::move(info)), program_(std::move(program)), budget_(std::move(budget)) {}

size_t Model::input_index(std::string_view name) const { return index_of(name, info_.inputs, "input"); }
size_t Model::output_index(std::string_view name) const { return index_of(name, info_.outputs, "output"); }

void Model::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) const {
  struct Loan {
    const Model& model;
    std::unique_ptr<Executor> executor;
    ~Loan() {
      if (executor) model.idle_.put(std::move(executor));
    }
  } loan{*this, idle_.take()};
  if (!loan.executor) loan.executor = program_->create_executor();
  run_on(*loan.executor, inputs, outputs, options);
}

void Model::run_on(Executor& executor, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                   const RunOptions& options) const {
  constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
  if (inputs.size() != info_.inputs.size() || outputs.size() != info_.outputs.size()) {
    fail(kInvalid, "the model has ", info_.inputs.size(), " inputs and ", info_.outputs.size(),
         " outputs, but the call has ", inputs.size(), " and ", outputs.size());
  }
  const auto check_memory = [&](Memory memory, std::string_view role, const TensorInfo& info) {
    if (memory == Memory::kHost || program_->accepts(memory)) return;
    fail(kInvalid, role, ' ', quote(info.name), " is in device memory, but the model runs on ", info_.device);
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& input = info_.inputs[i];
    if (!inputs[i].defined()) fail(kInvalid, "input ", quote(input.name), " is missing");
    if (!input.required.admits(inputs[i])) {
      fail(kInvalid, "input ", quote(input.name), " must be ", input.declared, ", not ", TensorType::of(inputs[i]));
    }
    check_memory(inputs[i].memory(), "input", input);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    check_memory(outputs[i].defined() ? outputs[i].memory() : options.output_memory, "output", info_.outputs[i]);
  }
  try {
    const LimitScope scope(*budget_);
    const Interruption interruption(options.stop);
    executor.run(inputs, outputs, options);
    for (const Tensor& output : outputs) give_to_caller(output);
  } catch (const Error& error) {
    if (error.code() != kInvalid) throw;
    fail_with_inputs(error, info_, inputs);
  }
}

Session::Session(std::shared_ptr<const Model> model)
    : model_(std::move(model)), executor_(model_->program().create_executor()) {}

void Session::run(std::span<const Tensor> inputs, std::span<Tensor> outputs, const RunOptions& options) {
  if (!executor_) executor_ = model_->program().create_executor();
  model_->run_on(*executor_, inputs, outputs, options);
}

}  // namespace oarlock
