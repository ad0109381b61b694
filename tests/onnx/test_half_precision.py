"""On the CPU, float16 models are computed in float32."""

import numpy as np
import oarlock

from tests.onnx.graphs import noise, parse

X = noise(3, 40, dtype=np.float16)
W = noise(40, 50, dtype=np.float16)


def test_every_step_has_a_tuned_kernel_but_for_casts_without_avx():
    text = "g (float16[N, 40] x) => (float16[50, N] y) { a = MatMul(x, w) b = Transpose(a) y = Tanh(b) }"
    model = oarlock.Model(parse(text, w=W).SerializeToString())
    expected = np.tanh(X.astype(float) @ W.astype(float)).T.astype(np.float16)
    np.testing.assert_allclose(model.run({"x": X})["y"], expected, rtol=1e-3, strict=True)
    plain = [step.op for step in model.steps() if step.backend == "reference"]
    assert plain == ([] if "avx" in model.device else ["Cast", "Cast"])


def test_the_models_own_casts_still_round():
    text = "g (float[N, 40] x) => (float[N, 40] y) { a = Cast<to = 10>(x) b = Neg(a) y = Cast<to = 1>(b) }"
    x = noise(3, 40)
    y = oarlock.Model(parse(text).SerializeToString()).run({"x": x})["y"]
    np.testing.assert_array_equal(y, -x.astype(np.float16).astype(np.float32), strict=True)
