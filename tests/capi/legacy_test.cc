#include <thread>

#include "tests/capi/legacy_calls.h"

namespace oarlock::testing::legacy {
namespace {

// It is one test, because the first call that succeeds is the last that counts.
TEST_CASE("paddle_init reads flags as gflags does") {
  const auto init = [](std::vector<std::string> flags) {
    std::vector<char*> argv;
    for (std::string& flag : flags) argv.push_back(flag.data());
    return paddle_init(static_cast<int>(argv.size()), argv.data());
  };
  fails(init({"program"}), kPD_OUT_OF_RANGE, "no program name");
  fails(init({"--use_tpu"}), kPD_OUT_OF_RANGE, "unknown flag '--use_tpu'");
  fails(init({"--use_gpu=maybe"}), kPD_OUT_OF_RANGE, "true or false");
  fails(init({"--gpu_id=x"}), kPD_OUT_OF_RANGE, "number");
  fails(init({"--load_missing_parameter_strategy=guess"}), kPD_OUT_OF_RANGE, "fail, rand or zero");
  fails(init({"--seed"}), kPD_OUT_OF_RANGE, "needs a value");
  succeeds(init({"--use_gpu", "-use_gpu=False", "--pool_limit_size=0", "--nouse_mkldnn", "--trainer_count", "2"}));
  succeeds(init({"--use_gpu=true"}));
  succeeds(paddle_init(0, nullptr));
  succeeds(paddle_init_thread());
  succeeds(Network().forward(matrix(1, {1, 2, 3})));
}

TEST_CASE("error codes have their legacy text") {
  CHECK(std::string(paddle_error_string(kPD_NO_ERROR)).empty());
  CHECK(std::string(paddle_error_string(kPD_PROTOBUF_ERROR)) == "protobuf error");
  CHECK(std::string(paddle_error_string(kPD_UNDEFINED_ERROR)) == "undefined error");
}

TEST_CASE("dense matrices") {
  const Handle dense = matrix(2, {1, 2, 3, 4});
  float row[] = {8, 9};
  float* pointer = nullptr;
  succeeds(paddle_matrix_set_row(dense, 1, row));
  succeeds(paddle_matrix_get_row(dense, 0, &pointer));
  pointer[1] = 5;
  CHECK(values(dense) == Floats{1, 5, 8, 9});
  succeeds(paddle_matrix_get_shape(dense, nullptr, nullptr));
  fails(paddle_matrix_get_row(dense, 2, &pointer), kPD_OUT_OF_RANGE, "no row 2");
  fails(paddle_matrix_set_row(dense, 2, nullptr), kPD_NULLPTR, "rowArray");
  fails(paddle_matrix_get_row(no_matrix(), 0, &pointer), kPD_NULLPTR, "holds nothing");
  fails(paddle_matrix_get_row(vector({1}), 0, &pointer), kPD_NULLPTR, "another kind of handle");
  fails(paddle_matrix_destroy(nullptr), kPD_NULLPTR, "mat");
  CHECK(paddle_matrix_create(uint64_t{1} << 40, uint64_t{1} << 40, false) == nullptr);
  CHECK(paddle_matrix_create(UINT64_MAX, 1, false) == nullptr);
}

TEST_CASE("a vector borrows its array until it is resized") {
  int array[] = {1, 2, 3};
  const Handle borrowed(paddle_ivector_create(array, 3, false, false), paddle_ivector_destroy);
  array[0] = 7;
  CHECK(ids(borrowed) == Ints{7, 2, 3});
  succeeds(paddle_ivector_resize(borrowed, 100));
  CHECK(ids(borrowed).size() == 100);
  fails(paddle_ivector_resize(no_vector(), 1), kPD_NULLPTR, "holds nothing");
}

TEST_CASE("slots share what they are given") {
  const Handle arguments = no_arguments();
  const Handle fetched = no_matrix();
  fails(paddle_arguments_set_value(arguments, 0, fetched), kPD_NULLPTR, "holds nothing");
  fails(paddle_arguments_get_value(arguments, 0, fetched), kPD_OUT_OF_RANGE, "no slot 0");
  succeeds(paddle_arguments_resize(arguments, 1));
  succeeds(paddle_arguments_set_value(arguments, 0, matrix(1, {4})));
  succeeds(paddle_arguments_resize(arguments, 2));
  succeeds(paddle_arguments_get_value(arguments, 0, fetched));
  CHECK(values(fetched) == Floats{4});
  succeeds(paddle_arguments_get_prob(arguments, 0, fetched));
  CHECK(paddle_matrix_get_shape(fetched, nullptr, nullptr) == kPD_NULLPTR);

  const Handle starts = no_vector();
  succeeds(paddle_arguments_set_sequence_start_pos(arguments, 1, 1, vector({0, 2})));
  succeeds(paddle_arguments_get_sequence_start_pos(arguments, 1, 1, starts));
  CHECK(ids(starts) == Ints{0, 2});
  fails(paddle_arguments_get_sequence_start_pos(arguments, 1, 2, starts), kPD_OUT_OF_RANGE, "nestedLevel");
  CHECK(paddle_arguments_resize(arguments, UINT64_MAX) == kPD_UNDEFINED_ERROR);
}

TEST_CASE("the ownership rules that legacy programs depend on") {
  Network network;
  Handle input = matrix(1, {0, 0, 0});
  float* x = nullptr;
  succeeds(paddle_arguments_set_value(network.in, 0, input));
  succeeds(paddle_matrix_get_row(input, 0, &x));
  input.destroy();
  x[2] = 3;  // Inputs are read by the forward.
  succeeds(network.forward());

  float* y = nullptr;
  succeeds(paddle_matrix_get_row(network.output(), 0, &y));
  network.out = no_arguments();
  CHECK(Floats(y, y + 2) == Floats{19, 2});  // The network owns its outputs.
  x[2] = 4;
  succeeds(network.forward());
  CHECK(Floats(y, y + 2) == Floats{22, 3});  // They stay where they are while the shapes do.

  const Handle earlier = network.output();
  succeeds(network.forward(matrix(2, {1, 2, 3, 0, 0, -4})));
  network.machine.destroy();
  network.out.destroy();
  CHECK(values(earlier) == Floats{24, 1, 0, 0});  // A handle shows the latest result, and keeps it alive.
}

TEST_CASE("a wrong forward fails, and the next one works") {
  const Network network;
  fails(network.forward(), kPD_NULLPTR, "input 'x' holds no matrix");
  fails(network.forward(matrix(1, {1, 2})), kPD_OUT_OF_RANGE, "input 'x' takes samples of shape [3]");
  fails(paddle_gradient_machine_forward(network.machine, no_arguments(), network.out, false), kPD_OUT_OF_RANGE, "slot");
  fails(paddle_gradient_machine_forward(network.machine, network.in, network.out, true), kPD_NOT_SUPPORTED, "isTrain");
  fails(paddle_gradient_machine_forward(nullptr, network.in, network.out, false), kPD_NULLPTR, "machine");
  succeeds(network.forward(matrix(1, {1, 2, 3})));
  CHECK(values(network.output()) == Floats{24, 1});
}

TEST_CASE("a model that cannot be loaded gives a code and its cause") {
  paddle_gradient_machine machine = nullptr;
  const auto create = [&](std::string file) {
    return paddle_gradient_machine_create_for_inference_with_parameters(&machine, file.data(), file.size());
  };
  fails(create("not a model"), kPD_PROTOBUF_ERROR, "the merged model");
  fails(create(OnnxFile().input("x", {1}).node("Paddle", {"x"}, "y").output("y").bytes()), kPD_NOT_SUPPORTED, "Paddle");
  CHECK(machine == nullptr);
  succeeds(paddle_gradient_machine_destroy(machine));
}

TEST_CASE("a sparse matrix is checked, and feeds a dense input") {
  const Network network;
  const Handle sparse(paddle_matrix_create_sparse(2, 3, 0, false, false), paddle_matrix_destroy);
  const auto copy = [](const Handle& target, Ints rows, Ints columns, Floats entries) {
    return paddle_matrix_sparse_copy_from(target, rows.data(), rows.size(), columns.data(), columns.size(),
                                          entries.data(), entries.size());
  };
  fails(copy(sparse, {0, 1}, {0}, {1}), kPD_OUT_OF_RANGE, "offset");
  fails(copy(sparse, {0, 2, 1}, {0}, {1}), kPD_OUT_OF_RANGE, "must rise");
  fails(copy(sparse, {0, 0, 1}, {3}, {1}), kPD_OUT_OF_RANGE, "no column 3");
  fails(copy(sparse, {0, 0, 1}, {2}, {}), kPD_OUT_OF_RANGE, "needs 1 values");
  fails(copy(matrix(2, {1, 2}), {0, 0, 1}, {0}, {1}), kPD_NOT_SUPPORTED, "sparse");
  succeeds(copy(sparse, {0, 0, 2}, {0, 2}, {1, 5}));
  succeeds(network.forward(sparse));
  CHECK(values(network.output()) == Floats{10, 0, 26, 3});

  const Handle binary(paddle_matrix_create_sparse(1, 3, 2, true, false), paddle_matrix_destroy);
  succeeds(copy(binary, {0, 2}, {1, 2}, {}));
  succeeds(network.forward(binary));
  CHECK(values(network.output()) == Floats{15, 0});
}

TEST_CASE("the frame shape fills a free height and width") {
  const auto shape_model = [](const std::vector<int64_t>& shape) {
    return OnnxFile().input("x", shape).node("Shape", {"x"}, "y").output("y", OnnxFile::kInt64).bytes();
  };
  for (const auto& [declared, expected] : {std::pair<std::vector<int64_t>, Ints>{{-1, 3, -1, -1}, {2, 3, 4, 5}},
                                           {{-1, -1, -1, 3}, {2, 4, 5, 3}},
                                           {{-1, -1, -1, -1}, {2, 3, 4, 5}}}) {
    const Network network(shape_model(declared));
    fails(network.forward(matrix(2, Floats(120))), kPD_OUT_OF_RANGE, "set_frame_shape");
    succeeds(paddle_arguments_set_frame_shape(network.in, 0, 4, 5));
    succeeds(network.forward());
    CHECK(network.output_ids() == expected);
  }
}

TEST_CASE("ids and sequence starts feed an integer input") {
  const Network network(OnnxFile()
                            .input("ids", {-1, -1}, OnnxFile::kInt64)
                            .weight("table", {3}, {10, 20, 30})
                            .node("Gather", {"table", "ids"}, "y")
                            .output("y")
                            .bytes());
  succeeds(paddle_arguments_set_ids(network.in, 0, vector({2, 0, 1, 1})));
  succeeds(paddle_arguments_set_sequence_start_pos(network.in, 0, 0, vector({0, 2, 4})));
  succeeds(network.forward());
  uint64_t height = 0;
  succeeds(paddle_matrix_get_shape(network.output(), &height, nullptr));
  CHECK(height == 2);
  CHECK(values(network.output()) == Floats{30, 10, 20, 20});
  succeeds(paddle_arguments_set_ids(network.in, 0, vector({2, 0, 1, 3})));
  CHECK(network.forward() == kPD_OUT_OF_RANGE);
  succeeds(paddle_arguments_set_sequence_start_pos(network.in, 0, 0, vector({0, 2, 5})));
  fails(network.forward(), kPD_OUT_OF_RANGE, "must rise from 0 to 4");
  succeeds(paddle_arguments_set_sequence_start_pos(network.in, 0, 0, vector({0, 1, 4})));
  fails(network.forward(), kPD_NOT_SUPPORTED, "one length");
}

TEST_CASE("an output's shape may depend on the data") {
  const Network network(OnnxFile().input("x", {-1}).node("NonZero", {"x"}, "y").output("y", OnnxFile::kInt64).bytes());
  for (const auto& [x, expected] : {std::pair<Floats, Ints>{{0, 1, 0}, {1}}, {{1, 0, 1}, {0, 2}}, {{0, 0, 0}, {}}}) {
    succeeds(network.forward(matrix(3, x)));
    CHECK(network.output_ids() == expected);
  }
}

TEST_CASE("an output may be fed back") {
  const Network network(OnnxFile().input("x", {-1, 2}).node("MatMul", {"x", "x"}, "y").output("y").bytes());
  succeeds(network.forward(matrix(2, {1, 1, 1, 0})));
  succeeds(network.forward(network.output()));
  CHECK(values(network.output()) == Floats{5, 3, 3, 2});
}

TEST_CASE("an inner tensor is that of the last forward") {
  const Network network;
  fails(paddle_gradient_machine_get_layer_output(network.machine, "sum", network.out), kPD_OUT_OF_RANGE,
        "no successful");
  const Handle input = matrix(1, {0, 0, -4});
  succeeds(network.forward(input));
  succeeds(paddle_matrix_set_value(input, Floats(3).data()));
  succeeds(paddle_gradient_machine_get_layer_output(network.machine, "sum", network.out));
  succeeds(paddle_gradient_machine_get_layer_output(network.machine, "y", network.out));
  succeeds(paddle_gradient_machine_release_layer_output(network.machine));
  CHECK(values(network.output(1)) == Floats{-2, -5});
  CHECK(values(network.output(2)) == Floats{0, 0});
  fails(paddle_gradient_machine_get_layer_output(network.machine, "fc9", network.out), kPD_OUT_OF_RANGE, "fc9");
}

TEST_CASE("networks that share parameters run on their own threads, after the origin is gone") {
  std::vector<Network> networks(3);
  Handle origin = create_machine(dense_model());
  for (size_t i = 0; i < networks.size(); ++i) {
    paddle_gradient_machine shared = nullptr;
    succeeds(paddle_gradient_machine_create_shared_param(origin, nullptr, 0, &shared));
    networks[i].machine = Handle(shared, paddle_gradient_machine_destroy);
    succeeds(paddle_arguments_set_value(networks[i].in, 0, matrix(1, {0, static_cast<float>(i), 0})));
  }
  origin.destroy();
  std::vector<std::thread> threads;
  for (const Network& network : networks) {
    threads.emplace_back([&network] {
      for (int k = 0; k < 100; ++k) network.forward();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (size_t i = 0; i < networks.size(); ++i)
    CHECK(values(networks[i].output()) == Floats{10 + 2.0f * static_cast<float>(i), 0});
}

}  // namespace
}  // namespace oarlock::testing::legacy
