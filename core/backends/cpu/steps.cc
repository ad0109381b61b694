#include "core/backends/cpu/steps.h"

namespace oarlock::cpu {
namespace {

class PlainKernel : public Kernel {
 public:
  explicit PlainKernel(PlanFunction function) : function_(function) {}
  std::unique_ptr<Step> plan(const StepRequest& request) const override { return function_(request); }

 private:
  PlanFunction function_;
};

class LoopStep : public Step {
 public:
  LoopStep(const Loop& loop, int threads, Loop::Body body)
      : loop_(loop),
        threads_(threads),
        tasks_(std::min(loop.items, useful_threads(loop.flops + loop.moved * kMoveCost, threads))),
        body_(std::move(body)) {}

  size_t prepare() override { return checked_product(loop_.scratch_bytes, tasks_ > 1 ? threads_ : 1); }
  double flops() const override { return loop_.flops; }
  bool may_overwrite(ValueId input) const override { return input == loop_.overwritable; }

  void run(const StepContext& context) const override {
    context.workers.for_each(tasks_, [&](size_t task, int worker) {
      body_(context, Share{task, tasks_}.of(loop_.items),
            context.scratch + static_cast<size_t>(worker) * loop_.scratch_bytes);
    });
  }

 private:
  Loop loop_;
  int threads_;
  size_t tasks_;
  Loop::Body body_;
};

}  // namespace

std::unique_ptr<Kernel> make_plain_kernel(PlanFunction plan) { return std::make_unique<PlainKernel>(plan); }

std::unique_ptr<Step> make_loop_step(const Loop& loop, int threads, Loop::Body body) {
  return std::make_unique<LoopStep>(loop, threads, std::move(body));
}

bool is_float32(const Node& node, const Graph& graph) {
  return graph.values[node.inputs[0]].type.dtype == DType::kFloat32 &&
         graph.values[node.outputs[0]].type.dtype == DType::kFloat32;
}

}  // namespace oarlock::cpu
