#include "paddle/gradient_machine.h"

#include "capi/legacy/network.h"

using namespace oarlock;
using namespace oarlock::capi;
using namespace oarlock::capi::legacy;

namespace {

using NetworkHandle = Handle<std::unique_ptr<Network>, Tag::kNetwork>;

Network& network(paddle_gradient_machine machine, const char* name = "machine") {
  return *NetworkHandle::of(machine, name);
}

Blob config_buffer(void* config, int size) {
  if (size < 0) fail(ErrorCode::kInvalidModel, "a config cannot be ", size, " bytes long");
  return Blob::borrow(
      bytes(not_null(config, "modelConfigProtobuf"), static_cast<uint64_t>(size), "modelConfigProtobuf"), "the config");
}

}  // namespace

paddle_error paddle_gradient_machine_create_for_inference_with_parameters(paddle_gradient_machine* machine,
                                                                          void* mergedModel, uint64_t size) {
  return guard_legacy([&] {
    void*& made = result(machine, "machine");
    const std::span<const std::byte> merged = bytes(not_null(mergedModel, "mergedModel"), size, "mergedModel");
    std::unique_ptr<Network> legacy = open_layer_network(Blob::borrow(merged, "the merged model"), current_flags());
    made =
        NetworkHandle::make(legacy ? std::move(legacy) : open_tensor_network(merged, current_flags().load_options()));
  });
}

paddle_error paddle_gradient_machine_create_for_inference(paddle_gradient_machine* machine, void* modelConfigProtobuf,
                                                          int size) {
  return guard_legacy([&] {
    void*& made = result(machine, "machine");
    made = NetworkHandle::make(create_layer_network(config_buffer(modelConfigProtobuf, size), current_flags()));
  });
}

paddle_error paddle_gradient_machine_load_parameter_from_disk(paddle_gradient_machine machine, const char* path) {
  return guard_legacy([&] { network(machine).load_parameters(not_null(path, "path")); });
}

paddle_error paddle_gradient_machine_randomize_param(paddle_gradient_machine machine) {
  return guard_legacy([&] { network(machine).randomize_parameters(); });
}

paddle_error paddle_gradient_machine_create_shared_param(paddle_gradient_machine origin, void* modelConfigProtobuf,
                                                         int size, paddle_gradient_machine* slave) {
  return guard_legacy([&] {
    void*& made = result(slave, "slave");
    std::optional<Blob> config;
    if (modelConfigProtobuf != nullptr) config = config_buffer(modelConfigProtobuf, size);
    made = NetworkHandle::make(network(origin, "origin").share(config));
  });
}

paddle_error paddle_gradient_machine_forward(paddle_gradient_machine machine, paddle_arguments inArgs,
                                             paddle_arguments outArgs, bool isTrain) {
  return guard_legacy([&] {
    Network& running = network(machine);
    const std::vector<Slot>& inputs = ArgumentsHandle::of(inArgs, "inArgs");
    std::vector<Slot>& outputs = ArgumentsHandle::of(outArgs, "outArgs");
    if (isTrain) fail(ErrorCode::kUnsupported, "this library only runs inference, so isTrain must be false");
    outputs = running.forward(inputs);
  });
}

paddle_error paddle_gradient_machine_get_layer_output(paddle_gradient_machine machine, const char* layerName,
                                                      paddle_arguments args) {
  return guard_legacy([&] {
    std::vector<Slot>& slots = ArgumentsHandle::of(args, "args");
    slots.push_back(network(machine).layer_output(not_null(layerName, "layerName")));
  });
}

paddle_error paddle_gradient_machine_release_layer_output(paddle_gradient_machine machine) {
  return guard_legacy([&] { network(machine).release_layer_outputs(); });
}

paddle_error paddle_gradient_machine_destroy(paddle_gradient_machine machine) {
  return guard_legacy([&] {
    if (machine != nullptr) NetworkHandle::destroy(machine, "machine");
  });
}
