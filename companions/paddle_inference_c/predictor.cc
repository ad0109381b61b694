#include <algorithm>
#include <utility>

#include "companions/paddle_inference_c/arrays.h"
#include "companions/paddle_inference_c/boundary.h"
#include "companions/paddle_inference_c/config.h"
#include "companions/paddle_inference_c/variable.h"
#include "pd_predictor.h"

using namespace oarlock;
using namespace oarlock::inference;

namespace {

// The inputs or the outputs. The engine lists each level of LoD as a tensor of its own, after the one that it divides.
struct Ports {
  explicit Ports(const std::vector<TensorInfo>& all) {
    for (const TensorInfo& info : all) {
      if (!infos.empty() && info.name == infos.back().name + ".lod" + std::to_string(levels.back())) {
        ++levels.back();
      } else {
        infos.push_back(info);
        levels.push_back(0);
        variables.push_back(std::make_shared<Variable>(info));
      }
    }
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const TensorInfo& info : infos) all.push_back(info.name);
    return all;
  }

  PD_Tensor* handle(const char* kind, const char* name) const {
    const auto found = std::ranges::find(infos, not_null(name, "the name"), &TensorInfo::name);
    if (found != infos.end()) return new PD_Tensor{variables[static_cast<size_t>(found - infos.begin())]};
    std::string known;
    for (const TensorInfo& info : infos) known += (known.empty() ? "'" : ", '") + info.name + "'";
    refuse(std::string("the model has no ") + kind + " '" + name + "'; it has " + known);
  }

  void clear() {
    for (const auto& variable : variables) {
      variable->clear();
      variable->lod.clear();
    }
  }

  std::vector<TensorInfo> infos;
  std::vector<size_t> levels;
  std::vector<std::shared_ptr<Variable>> variables;
};

}  // namespace

struct PD_Predictor {
  explicit PD_Predictor(std::shared_ptr<const Model> shared)
      : model(std::move(shared)), session(*model), inputs(model->inputs()), outputs(model->outputs()) {}

  void run() {
    // First, so that the new results can have the memory of the old, and a caller who misses a failure reads none.
    outputs.clear();
    given.clear();
    for (size_t i = 0; i < inputs.variables.size(); ++i) give(*inputs.variables[i], inputs.infos[i], inputs.levels[i]);
    results.clear();
    session.run_into(given, results);
    auto next = results.begin();
    for (size_t i = 0; i < outputs.variables.size(); ++i) {
      Variable& output = *outputs.variables[i];
      output.take_output(std::move(*next++));
      while (output.lod.size() < outputs.levels[i]) output.lod.push_back(std::move(*next++));
    }
  }

  void give(const Variable& input, const TensorInfo& declared, size_t levels) {
    given.push_back(input.as_input(declared.dtype));
    if (levels == 0) return;
    if (input.lod.size() != levels) {
      refuse("the input '" + input.name() + "' needs " + std::to_string(levels) +
             "-level offsets from PD_TensorSetLod, but has " + std::to_string(input.lod.size()) + " levels");
    }
    for (const Tensor& level : input.lod) {
      given.push_back(Tensor::wrap(level.data<int64_t>(), level.size(), level.shape()));
    }
  }

  std::shared_ptr<const Model> model;
  Session session;
  Ports inputs;
  Ports outputs;
  // Kept between runs only for their capacity.
  std::vector<Tensor> given;
  std::vector<Tensor> results;
};

PD_Predictor* PD_PredictorCreate(PD_Config* config) {
  return guard(__func__, [&] {
    auto model = std::make_shared<const Model>(load(*not_null(config, "the config")));
    config->valid = false;
    return new PD_Predictor(std::move(model));
  });
}

PD_Predictor* PD_PredictorClone(PD_Predictor* predictor) {
  return guard(__func__, [&] { return new PD_Predictor(not_null(predictor, "the predictor")->model); });
}

void PD_PredictorDestroy(PD_Predictor* predictor) { delete predictor; }

size_t PD_PredictorGetInputNum(PD_Predictor* predictor) { return predictor ? predictor->inputs.infos.size() : 0; }

size_t PD_PredictorGetOutputNum(PD_Predictor* predictor) { return predictor ? predictor->outputs.infos.size() : 0; }

PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor) {
  return guard(__func__, [&] { return predictor ? make_texts(predictor->inputs.names()) : make_texts({}); });
}

PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor) {
  return guard(__func__, [&] { return predictor ? make_texts(predictor->outputs.names()) : make_texts({}); });
}

PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor) {
  return guard(__func__, [&] { return predictor ? make_infos(predictor->inputs.infos) : make_infos({}); });
}

PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor) {
  return guard(__func__, [&] { return predictor ? make_infos(predictor->outputs.infos) : make_infos({}); });
}

PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name) {
  return guard(__func__, [&] { return not_null(predictor, "the predictor")->inputs.handle("input", name); });
}

PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name) {
  return guard(__func__, [&] { return not_null(predictor, "the predictor")->outputs.handle("output", name); });
}

PD_Bool PD_PredictorRun(PD_Predictor* predictor) {
  return guard(__func__, [&] {
    not_null(predictor, "the predictor")->run();
    return true;
  });
}

void PD_PredictorClearIntermediateTensor(PD_Predictor*) {}

uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor) {
  if (predictor != nullptr) predictor->session.trim();
  return 0;
}

const char* PD_GetLastError() { return last_error_of_thread(); }

// Clients read the number to learn which calls exist, and that the config is theirs to destroy.
const char* PD_GetVersion() { return "version: 3.0.0\ncommit: oarlock-" PADDLE_VERSION "\nbranch: oarlock\n"; }
