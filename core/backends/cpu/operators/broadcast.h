#pragma once

#include <memory>

#include "core/graph/ops/elementwise.h"
#include "core/runtime/kernel.h"

namespace oarlock::cpu {

// output = activation(a kind b), for float32 tensors of any shapes that broadcast.
struct Broadcast {
  struct Argument {
    ValueId value;
    Shape shape;
  };
  op::BinaryKind kind;
  Argument a;
  Argument b;
  Argument output;
  op::Unary activation = {};
};

std::unique_ptr<Step> plan_broadcast(const Broadcast& broadcast, int threads);

}  // namespace oarlock::cpu
