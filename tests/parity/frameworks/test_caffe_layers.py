"""The layers that the trained models leave out, against OpenCV 4. tests/formats has those that OpenCV lacks."""

import numpy as np
import oarlock
import pytest

from bench.frameworks.originals import load_opencv
from tests.formats import caffe
from tests.parity.frameworks.compare import DEVICES, assert_close, noise

X = noise(2, 6, 9, 11)
REGIONS = np.array([[0, 1, 2, 17, 13], [1, 5.3, 0, 9.6, 30]], np.float32)

# The type, the parameters, the shapes of the weights, and any further bottoms.
CASES = [
    (
        "Convolution",
        "convolution_param { num_output: 4 group: 2 kernel_h: 3 kernel_w: 2 pad_h: 1 pad_w: 0 stride: 2 dilation: 2 }",
        [(4, 3, 3, 2), (4,)],
    ),
    ("Deconvolution", "convolution_param { num_output: 4 kernel_size: 4 stride: 2 pad: 1 }", [(6, 4, 4, 4), (4,)]),
    (
        "Deconvolution",
        "convolution_param { num_output: 6 group: 6 kernel_size: 3 stride: 2 bias_term: false }",
        [(6, 1, 3, 3)],
    ),
    ("InnerProduct", "inner_product_param { num_output: 5 axis: 2 }", [(5, 99), (5,)]),
    ("Pooling", "pooling_param { pool: MAX kernel_size: 2 stride: 2 }", []),
    ("Pooling", "pooling_param { pool: AVE kernel_size: 2 stride: 2 pad: 1 }", []),
    ("Pooling", "pooling_param { pool: AVE kernel_size: 4 stride: 3 pad: 1 }", []),
    ("Pooling", "pooling_param { pool: MAX kernel_size: 2 stride: 2 ceil_mode: false }", []),
    ("Pooling", "pooling_param { pool: MAX global_pooling: true }", []),
    ("LRN", "lrn_param { local_size: 3 alpha: 0.7 beta: 0.6 norm_region: WITHIN_CHANNEL }", []),
    ("MVN", "mvn_param { across_channels: true }", []),
    ("MVN", "mvn_param { normalize_variance: false }", []),
    ("Scale", "scale_param { bias_term: true }", [(6,), (6,)]),
    ("Scale", "scale_param { axis: 0 }", [], noise(2, 6)),
    ("Normalize", "norm_param { across_spatial: false channel_shared: false }", [(6,)]),
    ("Normalize", "norm_param { across_spatial: true }", [(1,)]),
    ("PReLU", "", [(6,)]),
    ("ReLU", "relu_param { negative_slope: 0.1 }", []),
    *((name, "", []) for name in ("AbsVal", "BNLL", "ELU", "ReLU6", "Sigmoid", "TanH")),
    ("Power", "power_param { power: 2 scale: 0.5 shift: -1 }", []),
    ("Exp", "exp_param { base: 2 scale: 0.5 shift: 1 }", []),
    ("Dropout", "dropout_param { dropout_ratio: 0.3 scale_train: false }", []),
    ("Eltwise", "eltwise_param { coeff: 2 coeff: -1 }", [], -X[::-1]),
    ("Eltwise", "eltwise_param { operation: MAX }", [], -X[::-1]),
    ("Eltwise", "eltwise_param { operation: PROD }", [], -X[::-1]),
    ("Crop", "crop_param { axis: 2 offset: 1 offset: 3 }", [], noise(2, 1, 4, 5)),
    ("Flatten", "flatten_param { axis: 1 end_axis: 2 }", []),
    ("Reshape", "reshape_param { shape { dim: 2 dim: -1 } axis: 1 num_axes: 1 }", []),
    ("Permute", "permute_param { order: 0 order: 3 order: 1 order: 2 }", []),
    ("Interp", "interp_param { height: 14 width: 7 }", []),
    ("ROIPooling", "roi_pooling_param { pooled_h: 3 pooled_w: 2 spatial_scale: 0.5 }", [], REGIONS),
    (
        "PriorBox",
        "prior_box_param { min_size: 9 max_size: 20 aspect_ratio: 2 step: 4 clip: true variance: 0.1 }",
        [],
        noise(2, 3, 36, 50),
    ),
]


def check(text, weights, inputs, folder):
    graph = caffe.write(folder, text, weights)
    expected = load_opencv(graph, graph.with_suffix(".caffemodel") if weights else None, ["y"])(inputs)
    for device in DEVICES:
        model = oarlock.Model(graph, device=device)
        assert_close(model.run(inputs).values(), expected, 1e-5)


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_layer(case, tmp_path):
    kind, parameters, shapes, *others = case
    inputs = {f"x{i}": np.ascontiguousarray(x) for i, x in enumerate([4 * X, *others])}
    weights = {"y": [noise(*shape, seed=i) for i, shape in enumerate(shapes)]} if shapes else {}
    check(caffe.inputs(inputs) + caffe.layer(kind, inputs, ["y"], parameters), weights, inputs, tmp_path)


@pytest.mark.parametrize("code", ["CORNER", "CENTER_SIZE"])
@pytest.mark.parametrize("is_encoded", ["true", "false"])
def test_detection_output(code, is_encoded, tmp_path):
    corners = np.concatenate([0.3 + noise(30, 2) / 10, 0.8 + noise(30, 2, seed=1) / 20], axis=1)
    priors = np.stack([corners.ravel(), np.tile(np.float32([0.1, 0.1, 0.2, 0.2]), 30)])[
        None, : 1 if is_encoded == "true" else 2
    ]
    inputs = {"offsets": noise(2, 120) / 20, "scores": np.abs(noise(2, 90)) / 4, "priors": priors}
    parameters = f"""detection_output_param {{
        num_classes: 3 share_location: true background_label_id: 0 code_type: {code}
        variance_encoded_in_target: {is_encoded}
        nms_param {{ nms_threshold: 0.6 top_k: 20 }} keep_top_k: 8 confidence_threshold: 0.1 }}"""
    graph = caffe.write(tmp_path, caffe.inputs(inputs) + caffe.layer("DetectionOutput", inputs, ["y"], parameters))
    actual, expected = oarlock.Model(graph).run(inputs)["y"][0, 0], load_opencv(graph, None, ["y"])(inputs)[0][0, 0]
    assert_close(*([rows[np.lexsort(rows[:, 2::-1].T)]] for rows in (actual, expected[expected[:, 2] > 0])), 1e-5)
