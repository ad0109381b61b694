// What the opaque handles hold.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "core/base/interruption.h"
#include "core/base/tensor.h"
#include "core/runtime/model.h"

struct paddle_tensor {
  oarlock::Tensor tensor;
};

struct paddle_model {
  std::shared_ptr<const oarlock::Model> model;
};

struct paddle_session {
  oarlock::Session session;
};

struct paddle_cancel_token {
  std::atomic<bool> cancelled = false;
};

// Reads the options of a load or of a run.
template <class Options>
oarlock::StopConditions stop_conditions_of(const Options& options) {
  return {options.cancel_token ? &options.cancel_token->cancelled : nullptr, options.should_stop,
          options.should_stop_context, options.timeout_ms};
}

struct paddle_steps {
  std::vector<oarlock::StepReport> steps;
};
