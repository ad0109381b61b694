// The C++ wrapper under a compiler other than the library's. It exits with the number of the check that failed.
#include <paddle/oarlock.hpp>

#include "case.h"

int main() {
  try {
    oarlock::Model::from_memory(model_bytes, sizeof model_bytes / 2);
    return 1;
  } catch (const oarlock::Error& error) {
    if (error.code() != PADDLE_CODE_INVALID_MODEL) return 2;
  }

  int messages = 0;
  const oarlock::Log log([&](paddle_log_level, const char*) { throw ++messages; }, PADDLE_LOG_INFO);
  const oarlock::Model model(kModelPath);
  if (messages == 0) return 3;

  const auto x = oarlock::Tensor::wrap(input, COUNT(input), oarlock::Shape(kInputShape, kInputShape + 4));
  const auto never = [] { return false; };
  oarlock::RunOptions options;
  options.stop_when(never);
  options.set_timeout(std::chrono::hours(1));
  const auto is_right = [](const std::vector<oarlock::Tensor>& y) {
    return is_expected(y[0].data<float>(), y[0].size());
  };
  return is_right(model.run({x}, options)) && is_right(oarlock::Session(model).run({x})) ? 0 : 4;
}
