#include "paddle/steps.h"

#include "capi/boundary.h"
#include "capi/handles.h"

using namespace oarlock;
using namespace oarlock::capi;

namespace {

const char* text(const paddle_steps* steps, uint32_t index, std::string StepReport::* field) {
  return index < paddle_steps_count(steps) ? (steps->steps[index].*field).c_str() : nullptr;
}

double number(const paddle_steps* steps, uint32_t index, double StepReport::* field) {
  return index < paddle_steps_count(steps) ? steps->steps[index].*field : 0;
}

}  // namespace

paddle_status* paddle_steps_create(paddle_steps** steps) {
  return guard([&] {
    paddle_steps*& made = result(steps, "steps");
    made = new paddle_steps;
  });
}

void paddle_steps_destroy(paddle_steps* steps) { delete steps; }

uint32_t paddle_steps_count(const paddle_steps* steps) {
  return steps ? static_cast<uint32_t>(steps->steps.size()) : 0;
}

const char* paddle_steps_name(const paddle_steps* steps, uint32_t index) {
  return text(steps, index, &StepReport::name);
}

const char* paddle_steps_op(const paddle_steps* steps, uint32_t index) { return text(steps, index, &StepReport::op); }

const char* paddle_steps_backend(const paddle_steps* steps, uint32_t index) {
  return text(steps, index, &StepReport::backend);
}

const char* paddle_steps_shapes(const paddle_steps* steps, uint32_t index) {
  return text(steps, index, &StepReport::shapes);
}

double paddle_steps_seconds(const paddle_steps* steps, uint32_t index) {
  return number(steps, index, &StepReport::seconds);
}

double paddle_steps_flops(const paddle_steps* steps, uint32_t index) {
  return number(steps, index, &StepReport::flops);
}

double paddle_steps_bytes(const paddle_steps* steps, uint32_t index) {
  return number(steps, index, &StepReport::bytes);
}
