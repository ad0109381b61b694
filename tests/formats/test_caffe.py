"""Caffe's files as people have them, and the layers that OpenCV lacks, against their definitions in numpy."""

import numpy as np
import oarlock
import pytest

from bench.frameworks.caffe_files import caffemodel
from tests.formats import caffe


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


X = noise(2, 6, 4, 5)
FILTER, BIAS, DENSE = noise(3, 6, 1, 1), noise(3), noise(2, 60)
WEIGHTS = {"conv": [FILTER, BIAS], "dense": [DENSE]}
FEATURES = np.maximum(np.einsum("nchw,oc->nohw", X, FILTER[..., 0, 0]) + BIAS[:, None, None], 0)
RESULT = FEATURES.reshape(2, -1) @ DENSE.T
NETWORK = (
    caffe.inputs({"x": X})
    + caffe.layer("Convolution", ["x"], ["conv"], "convolution_param { num_output: 3 kernel_size: 1 }")
    + caffe.layer("ReLU", ["conv"], ["conv"], name="relu")
    + caffe.layer("InnerProduct", ["conv"], ["dense"], "inner_product_param { num_output: 2 bias_term: false }")
)


def load(text, weights=WEIGHTS, **options):
    return oarlock.Model(text.encode(), caffemodel(weights) if weights else None, **options)


def assert_close(actual, expected):
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)


def test_a_network_runs_at_other_sizes_and_gives_inner_blobs():
    assert_close(load(NETWORK).run({"x": X[:1]})["dense"], RESULT[:1])
    outputs = load(NETWORK, outputs=["conv", "relu"]).run({"x": X[:, :, :3]})
    assert_close(outputs["conv"], FEATURES[:, :, :3])
    assert_close(outputs["relu"], FEATURES[:, :, :3])


def test_v1_layers_and_weights():
    text = """name: "old" input: "x" input_dim: 2 input_dim: 6 input_dim: 4 input_dim: 5
        layers { name: "conv" type: CONVOLUTION bottom: "x" top: "conv" blobs_lr: 1 weight_decay: 0
                 convolution_param { num_output: 3 kernel_size: 1 } }
        layers { name: "relu" type: RELU bottom: "conv" top: "conv" }
        layers { name: "dense" type: INNER_PRODUCT bottom: "conv" top: "dense"
                 inner_product_param { num_output: 2 bias_term: false } }"""
    assert_close(oarlock.Model(text.encode(), caffemodel(WEIGHTS, v1=True)).run({"x": X})["dense"], RESULT)


def test_a_training_network_gives_its_test_phase():
    text = (
        'state { stage: "deploy" level: 2 }'
        + caffe.layer("Data", [], ["x", "label"], 'include { phase: TRAIN } data_param { source: "a" backend: LMDB }')
        + caffe.layer("Data", [], ["x", "label"], "include { phase: TEST } transform_param { mirror: false }")
        + "".join(
            caffe.layer("Power", ["x"], ["x"], f"power_param {{ shift: {shift} }} {rule}", name=f"add{shift}")
            for shift, rule in (
                (1, "exclude { phase: TEST }"),
                (2, 'include { stage: "deploy" min_level: 2 }'),
                (4, 'include { not_stage: "deploy" } include { max_level: 1 }'),
                (8, "exclude { phase: TRAIN }"),
            )
        )
        + caffe.layer("SoftmaxWithLoss", ["x", "label"], ["loss"], "loss_param { ignore_label: 255 }")
    )
    assert_close(load(text, None, outputs=["add8"]).run({"x": X})["add8"], X + 10)
    with pytest.raises(oarlock.UnsupportedError, match="'SoftmaxWithLoss' at node 'loss'"):
        load(text, None)


@pytest.mark.parametrize("weights_name", ["deploy.caffemodel", "net_iter_500.CAFFEMODEL"])
def test_weights_are_found_and_merged(tmp_path, weights_name):
    (tmp_path / "deploy.prototxt").write_text(NETWORK)
    (tmp_path / "solver.prototxt").write_text('net: "train.prototxt" base_lr: 0.01')
    (tmp_path / weights_name).write_bytes(caffemodel(WEIGHTS))
    assert_close(oarlock.Model(tmp_path).run({"x": X})["dense"], RESULT)
    oarlock.merge(tmp_path / "deploy.prototxt", output=tmp_path / "net.merged")
    assert_close(oarlock.Model((tmp_path / "net.merged").read_bytes()).run({"x": X})["dense"], RESULT)
    for name, advice in (("solver.prototxt", "is a Caffe solver"), (weights_name, "pass the .prototxt")):
        with pytest.raises(oarlock.InvalidModelError, match=advice):
            oarlock.Model(tmp_path / name)


def test_the_weights_of_another_network_are_not_taken(tmp_path):
    caffe.write(tmp_path, NETWORK, WEIGHTS)
    (tmp_path / "other.prototxt").write_text(NETWORK)
    with pytest.raises(oarlock.FileError, match="'conv' needs weights"):
        oarlock.Model(tmp_path / "other.prototxt")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"conv": [noise(4, 6, 1, 1), BIAS], "dense": []}, r"'conv': blob 0 must be \[3, 6, 1, 1\], but is \[4, 6"),
        ({"conv": [FILTER]}, "'conv': it needs more blobs"),
        ({"dense": [DENSE, BIAS]}, "'dense': it takes 1 blobs"),
        ({"dense": []}, "'dense': the file has no weights"),
        ({"dense": [noise(2, 48)]}, "'dense': with the declared input"),
    ],
)
def test_weights_that_do_not_fit_name_the_first_layer_that_differs(changes, message):
    with pytest.raises(oarlock.InvalidModelError, match=f"does not fit the network at layer {message}"):
        load(NETWORK, WEIGHTS | changes)


def test_truncated_weights_are_an_error():
    whole = caffemodel(WEIGHTS)
    for size in range(0, len(whole), 7):
        with pytest.raises(oarlock.Error):
            oarlock.Model(NETWORK.encode(), whole[:size])


def test_training_settings_are_accepted():
    filler = 'weight_filler { type: "msra" variance_norm: FAN_OUT } engine: CUDNN kernel_size'
    text = NETWORK.replace("kernel_size", filler).replace('top: "dense"', 'top: "dense" param { lr_mult: 2 } param {}')
    assert_close(load(text).run({"x": X})["dense"], RESULT)


def test_the_saving_options_of_ssd_are_accepted():
    arrays = {
        "offsets": np.zeros((1, 4), "f"),
        "scores": np.float32([[0.1, 0.9]]),
        "priors": np.float32([[[0, 0, 1, 1]] * 2]),
    }
    options = 'num_classes: 2 visualize: true save_file: "a" save_output_param { resize_param { height: 3 } }'
    layer = caffe.layer("DetectionOutput", arrays, ["y"], f"detection_output_param {{ {options} }}")
    assert_close(load(caffe.inputs(arrays) + layer, None).run(arrays)["y"], [[[[0, 1, 0.9, 0, 0, 1, 1]]]])


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("kernel_size", "hole: 2 kernel_size", oarlock.UnsupportedError, "line 2: unknown field 'hole' in 'Conv"),
        ('"ReLU"', '"Yolo" yolo_param { side: 7 }', oarlock.UnsupportedError, "'Yolo' at node 'relu'"),
        ("num_output: 2", "num_output: two", oarlock.InvalidModelError, "line 4: .*two"),
        ('bottom: "x"', 'bottom: "z"', oarlock.InvalidModelError, "'conv' reads 'z'"),
        ("kernel_size: 1", "kernel_size: 1 group: 0", oarlock.InvalidModelError, "'conv'.*group"),
    ],
)
def test_what_cannot_be_run_is_named(old, new, error, message):
    with pytest.raises(error, match=message):
        load(NETWORK.replace(old, new))


def run_layer(kind, parameters, weights, arrays):
    fed = {f"x{i}": array for i, array in enumerate(arrays)}
    model = load(caffe.inputs(fed) + caffe.layer(kind, fed, ["y"], parameters), {"y": weights} if weights else None)
    return model.run(fed)["y"]


SIX = noise(6)
BY_CHANNEL = SIX[:, None, None]
TABLE = noise(7, 3)
RANKED = np.argsort(-X.reshape(2, 1, -1))[..., :2]
QUARTERS = np.stack([X[:, :, rows, columns].max((2, 3)) for rows in np.s_[:2, 2:] for columns in np.s_[:2, 2:]], 2)
ROWS = np.float32([1, 1, 0])

# The type, the parameters, the weights, the result, and the bottoms if they are not X.
LAYERS = [
    (
        "BatchNorm",
        "batch_norm_param { eps: 0.5 }",
        [4 * SIX, 4 * SIX**2, np.float32([4])],
        (X - BY_CHANNEL) / np.sqrt(BY_CHANNEL**2 + 0.5),
    ),
    ("BatchNorm", "batch_norm_param { eps: 4 }", [SIX, SIX, np.float32([0])], X / 2),
    (
        "BatchNorm",
        "batch_norm_param { use_global_stats: false }",
        [SIX, SIX, np.float32([1])],
        (X - X.mean((0, 2, 3), keepdims=True)) / np.sqrt(X.var((0, 2, 3), keepdims=True) + 1e-5),
    ),
    ("Bias", "bias_param { axis: 1 num_axes: -1 }", [X[0]], X + X[0]),
    ("Scale", "scale_param { num_axes: 0 }", [np.float32([3])], 3 * X),
    ("PReLU", "prelu_param { channel_shared: true }", [np.float32([0.5])], np.maximum(X, X / 2)),
    (
        "ConvolutionDepthwise",
        "convolution_param { num_output: 6 kernel_size: 1 bias_term: false }",
        [SIX.reshape(6, 1, 1, 1)],
        X * BY_CHANNEL,
    ),
    (
        "InnerProduct",
        "inner_product_param { num_output: 4 axis: -1 transpose: true bias_term: false }",
        [X[0, 0].T],
        X @ X[0, 0].T,
    ),
    ("Clip", "clip_param { min: -1 max: 0.5 }", [], X.clip(-1, 0.5)),
    ("Swish", "swish_param { beta: 2 }", [], X * sigmoid(2 * X)),
    ("Threshold", "threshold_param { threshold: 0.3 }", [], X > 0.3),
    ("Log", "log_param { base: 10 scale: 2 shift: 20 }", [], np.log10(2 * X + 20)),
    ("Reduction", "reduction_param { operation: ASUM axis: 2 coeff: 2 }", [], 2 * np.abs(X).sum((2, 3))),
    ("Tile", "tile_param { axis: 2 tiles: 3 }", [], np.tile(X, (1, 1, 3, 1))),
    ("Permute", "permute_param { order: 2 }", [], X.transpose(2, 0, 1, 3)),
    ("ShuffleChannel", "shuffle_channel_param { group: 2 }", [], X[:, [0, 3, 1, 4, 2, 5]]),
    ("Upsample", "upsample_param { scale: 3 }", [], X.repeat(3, 2).repeat(3, 3)),
    ("Interp", "interp_param { shrink_factor: 2 }", [], X[:, :, ::3, ::2]),
    ("ArgMax", "argmax_param { axis: 1 }", [], X.argmax(1, keepdims=True)),
    (
        "ArgMax",
        "argmax_param { top_k: 2 out_max_val: true }",
        [],
        np.concatenate([RANKED, np.take_along_axis(X.reshape(2, 1, -1), RANKED, 2)], 1)[..., None],
    ),
    ("SPP", "spp_param { pyramid_height: 2 }", [], np.hstack([X.max((2, 3)), QUARTERS.reshape(2, -1)])),
    ("Embed", "embed_param { num_output: 3 input_dim: 7 bias_term: false }", [TABLE], TABLE[[1, 1, 0]], ROWS),
    ("Axpy", "", [], X[..., :1, :1] * X + X[::-1], X[..., :1, :1], X, X[::-1]),
    ("BatchReindex", "", [], X[[1, 1, 0]], X, ROWS),
    ("Filter", "", [], TABLE[:2], TABLE[:3], ROWS),
]


@pytest.mark.parametrize("case", LAYERS, ids=[case[0] for case in LAYERS])
def test_layer(case):
    kind, parameters, weights, expected, *arrays = case
    assert_close(run_layer(kind, parameters, weights, arrays or [X]), expected)


def test_upsample_undoes_a_max_pool():
    x = X[..., :4].copy()
    text = (
        caffe.inputs({"x": x})
        + caffe.layer("Pooling", ["x"], ["pooled", "mask"], "pooling_param { kernel_size: 2 stride: 2 }")
        + caffe.layer("Upsample", ["pooled", "mask"], ["y"], "upsample_param { scale: 2 }")
    )
    largest = x.reshape(2, 6, 2, 2, 2, 2).max((3, 5)).repeat(2, 2).repeat(2, 3)
    assert_close(load(text, None).run({"x": x})["y"], np.where(x == largest, x, 0))


def test_recurrent_layers_restart_where_they_are_told_to():
    x, keeps = noise(4, 2, 3), np.float32([[0, 0], [1, 1], [0, 1], [1, 1]])
    lstm = [noise(20, 3), noise(20), noise(20, 5)]
    rnn = [noise(5, 3), noise(5), noise(5, 5), noise(5, 5).T, -noise(5)]
    hidden = cell = plain = np.zeros((2, 5))
    lstm_steps, rnn_steps = [], []
    for step, keep in zip(x, keeps[..., None], strict=True):
        i, f, o, g = np.split(step @ lstm[0].T + lstm[1] + keep * hidden @ lstm[2].T, 4, axis=1)
        cell = keep * sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
        lstm_steps.append(hidden := sigmoid(o) * np.tanh(cell))
        plain = np.tanh(step @ rnn[0].T + rnn[1] + keep * plain @ rnn[2].T)
        rnn_steps.append(np.tanh(plain @ rnn[3].T + rnn[4]))
    for kind, weights, expected in (("LSTM", lstm, lstm_steps), ("RNN", rnn, rnn_steps)):
        assert_close(run_layer(kind, "recurrent_param { num_output: 5 }", weights, [x, keeps]), expected)
