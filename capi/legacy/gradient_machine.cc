#include "paddle/gradient_machine.h"

#include "capi/legacy/flags.h"
#include "capi/legacy/network.h"

using namespace oarlock;
using namespace oarlock::capi;
using namespace oarlock::capi::legacy;

namespace {

using NetworkHandle = Handle<Network, Tag::kNetwork>;

}  // namespace

paddle_error paddle_gradient_machine_create_for_inference_with_parameters(paddle_gradient_machine* machine,
                                                                          void* mergedModel, uint64_t size) {
  return guard_legacy([&] {
    void*& made = result(machine, "machine");
    const std::span<const std::byte> merged = bytes(not_null(mergedModel, "mergedModel"), size, "mergedModel");
    made = NetworkHandle::make(Network(std::make_shared<const SharedModel>(merged, options_from_flags())));
  });
}

paddle_error paddle_gradient_machine_create_shared_param(paddle_gradient_machine origin, void* /*modelConfigProtobuf*/,
                                                         int /*size*/, paddle_gradient_machine* slave) {
  return guard_legacy([&] {
    void*& made = result(slave, "slave");
    made = NetworkHandle::make(Network(NetworkHandle::of(origin, "origin").shared()));
  });
}

paddle_error paddle_gradient_machine_forward(paddle_gradient_machine machine, paddle_arguments inArgs,
                                             paddle_arguments outArgs, bool isTrain) {
  return guard_legacy([&] {
    Network& network = NetworkHandle::of(machine, "machine");
    const std::vector<Slot>& inputs = ArgumentsHandle::of(inArgs, "inArgs");
    std::vector<Slot>& outputs = ArgumentsHandle::of(outArgs, "outArgs");
    if (isTrain) fail(ErrorCode::kUnsupported, "this library only runs inference, so isTrain must be false");
    outputs = network.forward(inputs);
  });
}

paddle_error paddle_gradient_machine_get_layer_output(paddle_gradient_machine machine, const char* layerName,
                                                      paddle_arguments args) {
  return guard_legacy([&] {
    std::vector<Slot>& slots = ArgumentsHandle::of(args, "args");
    slots.push_back(NetworkHandle::of(machine, "machine").layer_output(not_null(layerName, "layerName")));
  });
}

paddle_error paddle_gradient_machine_release_layer_output(paddle_gradient_machine machine) {
  return guard_legacy([&] { NetworkHandle::of(machine, "machine").release_layer_outputs(); });
}

paddle_error paddle_gradient_machine_destroy(paddle_gradient_machine machine) {
  return guard_legacy([&] {
    if (machine != nullptr) NetworkHandle::destroy(machine, "machine");
  });
}
