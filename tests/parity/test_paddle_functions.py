"""PaddlePaddle's functions, as version 3 saves them in JSON and version 2 in protobuf."""

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.nn import functional as F
from paddle.vision import ops

from bench.models import noise
from tests.parity.paddle_operator import IS_PADDLE_3, OWN_SUFFIX, building

RANDOM = np.random.default_rng(0)
CORNERS = RANDOM.uniform(0, 20, (2, 30, 2))
INPUTS = {
    "x": 2 * noise(3, 4, 5),
    "y": noise(4, 5),
    "image": noise(2, 8, 9, 11),
    "ids": RANDOM.integers(0, 3, (3, 2)),
    "boxes": np.concatenate([CORNERS, CORNERS + RANDOM.uniform(2, 14, CORNERS.shape)], 2).astype(np.float32),
    "scores": RANDOM.random((2, 4, 30), np.float32),
    "field": noise(2, 36, 9, 11),
}


def ints(*values, dtype=np.int32):
    return paddle.assign(np.array(values, dtype))


def kernel(channels):
    return paddle.assign(noise(8, channels, 3, 3))


def each(names, *arguments, module=paddle):
    return [getattr(module, name)(*arguments) for name in names.split()]


def recurrent(kind, x, **options):
    layer = kind(5, 6, num_layers=2, direction="bidirect", **options)
    return paddle.utils.flatten([layer(x), layer(x, sequence_length=ints(4, 1, 3))])


def loop(x):
    def body(i, total, items):
        total = paddle.static.nn.cond(x[i].sum() > 0, lambda: total * 2 + x[i], lambda: total - 1)
        paddle.tensor.array_write(total, i.reshape([1]), items)
        return i + 1, total, items

    start = [paddle.zeros([], "int64"), x[0] * 3, paddle.tensor.create_array("float32")]
    _, total, items = paddle.static.nn.while_loop(lambda i, *_: i < 3, body, start)
    second = paddle.tensor.array_read(items, paddle.ones([1], "int64"))
    return [total, second, paddle.tensor.manipulation.tensor_array_to_tensor(items, 1)[0]]


def proposals(field, image):
    corners = paddle.abs(field[0, :12].reshape([9, 11, 3, 4])) * 9
    anchors = paddle.concat([corners[..., :2], corners[..., :2] + corners[..., 2:] + 2], -1)
    sizes = paddle.assign(np.array([[30, 40], [25, 20]], np.float32))
    options = {"pre_nms_top_n": 90, "post_nms_top_n": 20, "min_size": 3.0, "return_rois_num": True}
    arguments = image[:, :3], field[:, 12:24] / 3, sizes, anchors, paddle.full_like(anchors, 0.7)
    return [
        result
        for offset in [False, True]
        for result in ops.generate_proposals(*arguments, pixel_offset=offset, **options)
    ]


def encoder(x):
    layer = nn.TransformerEncoder(nn.TransformerEncoderLayer(20, 4, 32, activation="gelu"), 2)
    layer.eval()
    return [layer(paddle.tile(x, [1, 2, 4]))]


def normalised(image):
    weights = {name: paddle.ParamAttr(initializer=nn.initializer.Uniform()) for name in ["weight_attr", "bias_attr"]}
    layers = [nn.BatchNorm2D(8, **weights), nn.GroupNorm(2, 8, **weights), nn.InstanceNorm2D(8, **weights)]
    layers += [nn.LayerNorm([9, 11], **weights), nn.PReLU(8)]
    for layer in layers:
        layer.eval()
    return [layer(image) for layer in layers]


def beam_decoder(x):
    decoder = nn.BeamSearchDecoder(nn.GRUCell(5, 5), 0, 1, 3, nn.Embedding(9, 5), nn.Linear(5, 9))
    return [nn.dynamic_decode(decoder, x[:, 0], max_step_num=5)[0]]


def unpooled(image):
    largest, places = F.max_pool2d(image[..., :8, :10], 2, return_mask=True)
    return [places, F.max_unpool2d(largest, places, 2), F.max_unpool2d(largest, places, 2, output_size=[9, 11])]


ACTIVATIONS = (
    "relu relu6 elu celu selu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish silu softplus "
    "softshrink softsign swish tanhshrink thresholded_relu softmax log_softmax"
)
FUNCTIONS = {
    "activations": lambda x: each(ACTIVATIONS, x, module=F),
    "activation_options": lambda x: [
        F.elu(x, 0.3),
        F.softplus(x, 2.0, 3.0),
        F.softshrink(x, 1.0),
        F.leaky_relu(x, 0.2),
    ],
    "unary": lambda x: each("abs ceil floor round sign sin cos atan sinh cosh asinh erf exp expm1 square stanh neg", x),
    "bounded": lambda x: each("log log2 log10 log1p sqrt rsqrt reciprocal asin acos atanh tan", F.sigmoid(x / 4)),
    "special": lambda x: each("isnan isinf isfinite", paddle.log(paddle.floor(x))),
    "binary": lambda x, y: each("add subtract multiply divide maximum minimum remainder", x, y),
    "integers": lambda ids: each("floor_divide bitwise_and bitwise_or bitwise_xor", ids + 5, ids + 1),
    "scalars": lambda x: [x * 2 + 1, x**2, x.clip(-1, 0.5), x.astype("int32"), paddle.add_n([x, x])],
    "comparisons": lambda x, y: each("equal not_equal less_than less_equal greater_than", x.floor(), y.floor()),
    "logic": lambda x, y: [*each("logical_and logical_or logical_xor", x > 0, y > 0), paddle.logical_not(x > 0)],
    "reductions": lambda x: [*each("sum mean max min prod logsumexp argmax argmin cumsum", x, 1), x.mean(), x.argmax()],
    "truth": lambda x: [(x > -2).all(1), (x > 2).any(-1, keepdim=True), (x > 0).sum()],
    "norms": lambda x: [*(paddle.linalg.norm(x, p, 1) for p in [0, 1, 2, 3, np.inf]), F.normalize(x)],
    "order": lambda x: [*x.topk(2), *x.topk(3, 1, False), x.argsort(1, True), x.sort(0)],
    "shapes": lambda x: [x.reshape([0, -1]), x.flatten(1), x.unsqueeze([0, 2]).squeeze(0), x.transpose([2, 0, 1])],
    "sizes": lambda x: [paddle.shape(x), x.numel(), x.reshape([paddle.shape(x)[1], -1])],
    "joins": lambda x: [paddle.concat([x, x], 1), paddle.stack([x, x], -1), *x.split([1, -1], 1), *x.split(2, 1)],
    "parts": lambda x: [*x.unbind(0), *paddle.unstack(x, 1), *paddle.meshgrid(x[0, 0], x[0, :, 0])],
    "slices": lambda x: [x[1:, 2], x[:, ::-2, 1:4:2], x.flip([0, 2]), x.roll([1, -2], [0, 2]), x.roll(7)],
    "backwards": lambda x: [paddle.strided_slice(x, [1], [3], [end], [-1]) for end in [-1, -3, 0]],
    "tensor_index": lambda x, ids: [x[:, ids.min() - 1], x[ids.max()]],
    "index_put": lambda x, y, ids: [
        paddle.index_put(x, [ids[:, 0], ids[:, 1]], y[:3], True),
        paddle.index_put(x, [x[..., 0] > 0], y[0]),
    ],
    "repeats": lambda x: [x.repeat_interleave(2, 1), x.amax(1), x.amin([0, 2])],
    "listed_indices": lambda x: [x[:, [2, 0]], x.gather(ints(2, 1, dtype=np.int64))],
    "copies": lambda x, y: [y.tile([2, 1, 3]), x.tile([2]), y.expand([2, -1, 5]), y.expand_as(x), x.tril(1), x.triu()],
    "gathers": lambda x, ids: [x.gather(ids[0], 1), x.gather_nd(ids), x.index_select(ids[1], 2), F.one_hot(ids, 4)],
    "lookups": lambda y, ids: [F.embedding(ids, y, 1), y[:3].index_sample(ids), y[:3].take_along_axis(ids, 1)],
    "scatters": lambda x, y, ids: [
        *(
            paddle.scatter(y, ints(2, 0, 2)[: 3 - overwrite], x[0, : 3 - overwrite], overwrite)
            for overwrite in [False, True]
        ),
        paddle.scatter_nd_add(x, ids, y[:3]),
        y[:3].put_along_axis(ids, x[0, :3, :2], 1, "add"),
    ],
    "masks": lambda x: [
        x.masked_select(x > 1),
        (x > 1).nonzero(),
        paddle.where(x > 0, x, -x),
        x.masked_fill(x > 0, 3.0),
    ],
    "set_value": lambda x, y: [
        paddle.static.setitem(x * 1, (slice(None), 1), y[:3]),
        paddle.static.setitem(x * 1, (slice(1, None), slice(None, None, 2)), 7.0),
    ],
    "constants": lambda x: [
        x + paddle.arange(5, dtype="float32") + paddle.linspace(1, 2, 5) + paddle.eye(4, 5) + paddle.ones_like(x),
        paddle.full(paddle.shape(x), -np.inf) < -1e38,
    ],
    "products": lambda x, y: [
        x.matmul(y, transpose_y=True),
        paddle.einsum("abc,bc->ca", x, y),
        F.linear(x, y.T, y[:, 0]),
    ],
    "algebra": lambda x, y: [
        paddle.addmm(y[:, :4], y, y.T, 0.5, 3.0),
        paddle.inverse(x[..., :4] * paddle.assign(1 - np.eye(4, dtype=np.float32))),
        paddle.lerp(x, y, 0.3),
        *each("fmax fmin", x.log(), y.abs()),
        x.cumprod(1),
        x.trunc(),
        paddle.logit(F.sigmoid(x), 0.1),
        paddle.linalg.norm(x, "fro", [1, 2]),
        *paddle.broadcast_tensors([x[:, :1], y]),
    ],
    "index_add": lambda x: [paddle.index_add(x, ints(3, 0, 3), 1, x[:, :3])],
    "crop": lambda x: [paddle.crop(x, [2, -1, 2], [1, 1, 2])],
    "sequence_mask": lambda ids: [F.sequence_mask(ids, 4), F.sequence_mask(ids[:, 0], dtype="float32")],
    "viterbi": lambda x, y: [
        result
        for marks in [False, True]
        for result in paddle.text.viterbi_decode(x, y.T @ y / 3 + y[0], ints(3, 1, 2, dtype=np.int64), marks)
    ],
    "gather_tree": lambda x: [F.gather_tree((x * 9).astype("int64"), x.argsort() % 3)],
    "regrouping": lambda image: [
        F.pixel_unshuffle(image[..., :9], 3),
        F.pixel_unshuffle(image[:, :6], 3, "NHWC"),
        F.temporal_shift(image, 2, 0.2),
    ],
    "affine_grid": lambda x: [F.affine_grid(x[:, :2, :3], [3, 1, 4, 6], aligned) for aligned in [False, True]],
    "unpool": unpooled,
    "pads": lambda image, x: [F.pad(image, [1, 2, 0, 3], "reflect"), F.pad(x, [0, 1, 2, 0, 1, 1], value=2.0)],
    "convolutions": lambda image: [
        F.conv2d(image, kernel(8), stride=2, padding=1),
        F.conv2d(image, kernel(1), groups=8),
        F.conv2d_transpose(image, kernel(8), stride=2, output_size=[20, 24]),
        F.unfold(image, [2, 3], [2, 1], [1, 0, 0, 2], [1, 2]),
    ],
    "pools": lambda image: [
        *each("max_pool2d avg_pool2d adaptive_avg_pool2d adaptive_max_pool2d", image, 3, module=F),
        F.avg_pool3d(image.unsqueeze(1), 2),
    ],
    "resizing": lambda image: [
        *(F.interpolate(image, scale_factor=2, mode=mode) for mode in ["nearest", "bilinear", "bicubic"]),
        F.interpolate(image, paddle.shape(image)[1:3].astype("int32"), mode="bilinear", align_corners=True),
        F.pixel_shuffle(image, 2),
        F.channel_shuffle(image, 2),
    ],
    "grid_sample": lambda image, field: [
        F.grid_sample(image, field[..., :2], mode, border, aligned)
        for mode in ["bilinear", "nearest"]
        for border in ["zeros", "border", "reflection"]
        for aligned in [False, True]
    ],
    "deformable": lambda image, field: [
        ops.deform_conv2d(image, field, kernel(4), None, 1, 1, 1, 2, 2, mask) for mask in [None, field[:, :18]]
    ],
    "normalisations": normalised,
    "dropout": lambda x: [F.dropout(x, 0.3, training=False, mode="downscale_in_infer")],
    "lstm": lambda x: recurrent(nn.LSTM, x),
    "gru": lambda x: recurrent(nn.GRU, x),
    "rnn": lambda x: recurrent(nn.SimpleRNN, x) + recurrent(nn.SimpleRNN, x, activation="relu"),
    "transformer": encoder,
    "loop": loop,
    "prior_box": lambda image, field: [
        result
        for order in [False, True]
        for result in ops.prior_box(
            image[:, :, :3, :4],
            field,
            [2.0, 3.0],
            [4.0, 6.0],
            [2.0, 0.5, 3.0],
            flip=True,
            clip=order,
            min_max_aspect_ratios_order=order,
        )
    ],
    "box_coder": lambda boxes: [
        ops.box_coder(boxes[0], boxes[1] / 30 + 0.1, boxes[1, :7], box_normalized=False),
        ops.box_coder(boxes[0], [0.1, 0.1, 0.2, 0.2], boxes / 9, "decode_center_size"),
        ops.box_coder(boxes[0, :2], boxes[1, :2] / 90, boxes / 9, "decode_center_size", False, 1),
    ],
    "yolo_box": lambda field: [
        *ops.yolo_box(field, ints([90, 120], [64, 48]), [5, 6, 9, 7, 20, 30], 7, 0.4, 8, scale_x_y=1.05),
        *ops.yolo_box(field, ints([90, 120], [64, 48]), [5, 6, 9, 7, 20, 30], 6, 0.4, 8, False, iou_aware=True),
    ],
    "regions": lambda image, boxes: [
        *(ops.roi_align(image, boxes[0], ints(11, 19), (2, 3), 0.3, ratio, ratio > 0) for ratio in [-1, 2]),
        ops.roi_pool(image, boxes[0], ints(11, 19), (2, 3), 0.3),
    ],
    "nms": lambda boxes, scores: [ops.nms(boxes[0], 0.2, scores[0, 0])],
    "matrix_nms": lambda boxes, scores: [
        result
        for gaussian in [False, True]
        for result in ops.matrix_nms(boxes, scores, 0.2, 0.3, 20, 25, gaussian, normalized=gaussian, return_index=True)
    ],
    "proposals": proposals,
    "pyramid": lambda boxes: paddle.utils.flatten(
        ops.distribute_fpn_proposals(boxes[0], 2, 4, 3, 6, True, ints(11, 19))
    ),
}
if IS_PADDLE_3:  # Which has no public function for what PaddleDetection ends with.
    FUNCTIONS["multiclass_nms"] = lambda boxes, scores: paddle._C_ops.multiclass_nms3(
        boxes, scores, None, 0.2, 20, 25, 0.3, False, 1.0, -1
    )
else:  # Version 3 cannot build this itself.
    FUNCTIONS["beam_decoder"] = beam_decoder


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name, tmp_path):
    function = FUNCTIONS[name]
    paddle.seed(0)
    with building(OWN_SUFFIX) as program:
        parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
        results = function(*(program.declare(parameter, INPUTS[parameter]) for parameter in parameters))
        program.check(list(results), tmp_path, has_offsets=False)
