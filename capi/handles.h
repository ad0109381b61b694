// What the opaque handles hold.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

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

struct paddle_steps {
  std::vector<oarlock::StepReport> steps;
};
