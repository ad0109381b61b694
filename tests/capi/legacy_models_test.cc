// What the legacy calls do with a legacy model when they are misused. tests/legacy checks the arithmetic.
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "tests/capi/legacy_calls.h"

namespace oarlock::testing::legacy {
namespace {

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

std::string classifier() { return read_file("samples/legacy/classifier.config"); }
std::string sentences() { return read_file("samples/legacy/sentences.config"); }

std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  REQUIRE(text.find(old) != text.npos);
  for (size_t at = 0; (at = text.find(old, at)) != text.npos; at += fresh.size()) text.replace(at, old.size(), fresh);
  return text;
}

paddle_error try_config(std::string config, paddle_gradient_machine* machine) {
  return paddle_gradient_machine_create_for_inference(machine, config.data(), static_cast<int>(config.size()));
}

Network from_config(const std::string& config, bool randomize = true) {
  paddle_gradient_machine machine = nullptr;
  succeeds(try_config(config, &machine));
  if (randomize) succeeds(paddle_gradient_machine_randomize_param(machine));
  return Network(Handle(machine, paddle_gradient_machine_destroy));
}

// A parameter of zeros.
std::string record(uint64_t count) {
  const uint32_t format[] = {0, 4};
  return std::string(reinterpret_cast<const char*>(format), 8) + std::string(reinterpret_cast<const char*>(&count), 8) +
         std::string(static_cast<size_t>(4 * count), '\0');
}

// Holds the classifier's config, and its parameters in "pass".
struct Folder {
  Folder() {
    std::filesystem::create_directories(root / "pass");
    write("config", classifier());
    for (const auto& [name, count] : {std::pair{"hidden.w", 32U}, {"hidden.b", 8U}, {"classes.w", 24U}}) {
      write(std::string("pass/") + name, record(count));
    }
  }
  ~Folder() {
    std::error_code ignored;  // A 32-bit program cannot list a folder under QEMU.
    std::filesystem::remove_all(root, ignored);
  }

  std::string path(const std::string& name) const { return (root / name).generic_string(); }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(root / name, std::ios::binary) << bytes;
  }
  paddle_error load_into(const Network& network) const {
    return paddle_gradient_machine_load_parameter_from_disk(network.machine, path("pass").c_str());
  }

  std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("oarlock" + std::to_string(std::random_device()()));
};

TEST_CASE("null arguments and empty slots") {
  paddle_gradient_machine machine = nullptr;
  fails(paddle_gradient_machine_create_for_inference(&machine, nullptr, 1), kPD_NULLPTR, "modelConfigProtobuf");
  fails(try_config(classifier(), nullptr), kPD_NULLPTR, "machine");
  fails(paddle_gradient_machine_randomize_param(nullptr), kPD_NULLPTR, "machine");
  const Network network = from_config(classifier(), false);
  fails(paddle_gradient_machine_load_parameter_from_disk(network.machine, nullptr), kPD_NULLPTR, "path");
  fails(network.forward(), kPD_NULLPTR, "input 'features' holds no matrix");
  fails(network.forward(matrix(1, Floats(4))), kPD_OUT_OF_RANGE, "load or randomize");
  fails(paddle_gradient_machine_randomize_param(Network().machine), kPD_NOT_SUPPORTED, "legacy Paddle model");
}

TEST_CASE("an input of the wrong kind or width") {
  const Network network = from_config(classifier());
  succeeds(paddle_arguments_set_ids(network.in, 0, vector({1})));
  fails(network.forward(), kPD_OUT_OF_RANGE, "needs a matrix from 'features'");
  fails(network.forward(matrix(1, Floats(5))), kPD_OUT_OF_RANGE, "rows of 4 values, not 5");
  fails(network.forward(Handle(paddle_matrix_create_sparse(1, 9, 0, true, false), paddle_matrix_destroy)),
        kPD_OUT_OF_RANGE, "not 9");
  succeeds(network.forward(Handle(paddle_matrix_create_sparse(2, 4, 0, true, false), paddle_matrix_destroy)));
  CHECK(values(network.output()) == Floats(6, 1.0F / 3));
}

TEST_CASE("ids and sequence starts are checked") {
  const Network network = from_config(sentences());
  const auto run = [&](const Ints& words, const Ints& starts, const Ints& sub_starts = {}) {
    succeeds(paddle_arguments_resize(network.in, 0));
    succeeds(paddle_arguments_resize(network.in, 1));
    succeeds(paddle_arguments_set_ids(network.in, 0, vector(words)));
    if (!starts.empty()) succeeds(paddle_arguments_set_sequence_start_pos(network.in, 0, 0, vector(starts)));
    if (!sub_starts.empty()) succeeds(paddle_arguments_set_sequence_start_pos(network.in, 0, 1, vector(sub_starts)));
    return network.forward();
  };
  succeeds(run({1, 2, 3}, {0, 3}));
  const Floats first = values(network.output());
  fails(run({1, 20, 3}, {0, 3}), kPD_OUT_OF_RANGE, "id 20 is outside a table of 20 rows");
  fails(run({1, -2, 3}, {0, 3}), kPD_OUT_OF_RANGE, "id -2");
  fails(run({1, 2, 3}, {}), kPD_OUT_OF_RANGE, "needs sequence starts");
  for (const Ints& starts : {Ints{0}, {1, 3}, {0, 2}, {0, 4}, {0, 5, 3}, {0, -1, 3}}) {
    fails(run({1, 2, 3}, starts), kPD_OUT_OF_RANGE, "must rise from 0 to 3");
    fails(run({1, 2, 3}, {0, 3}, starts), kPD_OUT_OF_RANGE, "must rise from 0 to 3");
  }
  fails(run({1, 2, 3}, {0, 1, 3}, {0, 2, 3}), kPD_OUT_OF_RANGE, "no sub-sequence does");
  fails(run({1, 2, 3}, {}, {0, 3}), kPD_OUT_OF_RANGE, "no sequences");
  succeeds(run({}, {0, 0}));
  CHECK(values(network.output()) == Floats{0.5F, 0.5F});
  succeeds(run({1, 2, 3}, {0, 3}));
  CHECK(values(network.output()) == first);
}

TEST_CASE("a merged model that is cut short anywhere is an error") {
  const Folder folder;
  REQUIRE(paddle_model_merge(folder.path("config").c_str(), folder.path("pass").c_str(), folder.path("out").c_str()) ==
          nullptr);
  const std::string merged = read_file(folder.root / "out");
  succeeds(Network(merged).forward(matrix(1, Floats(4))));
  for (size_t size = 1; size < merged.size(); ++size) {
    std::vector<char> part(merged.data(), merged.data() + size);
    paddle_gradient_machine machine = nullptr;
    CHECK(paddle_gradient_machine_create_for_inference_with_parameters(&machine, part.data(), size) ==
          kPD_PROTOBUF_ERROR);
  }
  paddle_gradient_machine machine = nullptr;
  fails(try_config(merged, &machine), kPD_PROTOBUF_ERROR, "is a merged model");
  fails(try_config(merged.substr(8, 40), &machine), kPD_PROTOBUF_ERROR, "the config");
}

TEST_CASE("parameter files must be whole, and inside their folder") {
  const Folder folder;
  folder.write("outside", record(8));
  for (const std::string& name : {std::string("../outside"), folder.path("outside")}) {
    fails(folder.load_into(from_config(replaced(classifier(), "hidden.b", name))), kPD_PROTOBUF_ERROR,
          "outside its folder");
  }
  const Network network = from_config(classifier());
  succeeds(folder.load_into(network));
  folder.write("pass/hidden.b", record(8).substr(0, 40));
  fails(folder.load_into(network), kPD_PROTOBUF_ERROR, "truncated");
  folder.write("pass/hidden.b", record(9));
  fails(folder.load_into(network), kPD_PROTOBUF_ERROR, "has 9 values, but the config says 8");
  std::filesystem::remove(folder.root / "pass/hidden.b");
  fails(folder.load_into(network), kPD_UNDEFINED_ERROR, "hidden.b");
}

TEST_CASE("a config that contradicts itself") {
  const auto create = [](const std::string& old, const std::string& fresh) {
    paddle_gradient_machine machine = nullptr;
    return try_config(replaced(classifier(), old, fresh), &machine);
  };
  fails(create("\"fc\"", "\"quantum\""), kPD_NOT_SUPPORTED, "quantum");
  fails(create(" type: \"data\"", ""), kPD_PROTOBUF_ERROR, "required field");
  fails(create("input_layer_name: \"hidden\"", "input_layer_name: \"gone\""), kPD_PROTOBUF_ERROR,
        "no layer named 'gone'");
  const auto forward = [](const std::string& old, const std::string& fresh) {
    return from_config(replaced(classifier(), old, fresh)).forward(matrix(1, Floats(4)));
  };
  fails(forward("size: 24", "size: 25"), kPD_PROTOBUF_ERROR, "'classes.w' has 25 values");
  fails(forward("input_layer_name: \"features\"", "input_layer_name: \"classes\""), kPD_PROTOBUF_ERROR,
        "before it runs");
}

TEST_CASE("parameters may change while other threads run") {
  Network origin = from_config(classifier());
  const Folder zeros;
  std::vector<Network> networks;
  for (int i = 0; i < 3; ++i) {
    paddle_gradient_machine shared = nullptr;
    succeeds(paddle_gradient_machine_create_shared_param(origin.machine, nullptr, 0, &shared));
    succeeds(networks.emplace_back(Handle(shared, paddle_gradient_machine_destroy)).forward(matrix(1, {1, 2, 3, 4})));
  }
  std::vector<std::thread> threads;
  for (const Network& network : networks) {
    threads.emplace_back([&network] {
      for (int i = 0; i < 300; ++i) network.forward();
    });
  }
  for (int i = 0; i < 30; ++i) CHECK(paddle_gradient_machine_randomize_param(origin.machine) == kPD_NO_ERROR);
  for (std::thread& thread : threads) thread.join();
  succeeds(zeros.load_into(origin));
  origin.machine.destroy();
  for (const Network& network : networks) {
    const Handle earlier = network.output();
    succeeds(network.forward());
    CHECK(values(earlier) == Floats(3, 1.0F / 3));
  }
}

}  // namespace
}  // namespace oarlock::testing::legacy
