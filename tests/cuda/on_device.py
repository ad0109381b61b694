"""Checks that need a GPU and PyTorch. They use unittest, so that a bare machine can run them from the GPU bundle."""

import gc
import os
import signal
import statistics
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import oarlock
import torch
from PIL import Image, ImageDraw

from tests.bindings import models

REAL_MODELS = Path(os.environ.get("OARLOCK_MODELS", "models"))
DETECTOR = "paddle/ch_PP-OCRv3_det"
CASES = {
    DETECTOR: [(1, 3, 640, 640), (2, 3, 96, 352)],
    "paddle/ch_ppocr_mobile_v2.0_cls": [(1, 3, 48, 192), (6, 3, 48, 192)],
    "paddle/en_number_mobile_v2.0_rec": [(1, 3, 32, 320), (6, 3, 32, 132)],
    "onnx/yunet/yunet_n_320_320.onnx": [(1, 3, 320, 320)],
}
TOLERANCES = {"fp32": 1e-4, "tf32": 1e-2, "fp16": 1e-2}


def picture(shape):
    """Lines of dark print on a light page, in [0, 1]."""
    pages = [Image.new("RGB", (shape[3], shape[2]), (235, 230, 220)) for _ in range(shape[0])]
    for number, page in enumerate(pages):
        for y in range(0, shape[2], 56):
            ImageDraw.Draw(page).text((4, y), f"Oar {number}{y} lock 2741 row", (20, 30, 40), font_size=26)
    return np.ascontiguousarray(np.stack(pages).transpose(0, 3, 1, 2), np.float32) / 255


def dense_model(**options):
    return oarlock.Model(models.dense().SerializeToString(), device="cuda", **options)


def free_bytes():
    gc.collect()
    return torch.cuda.mem_get_info()[0]


class RealModels(unittest.TestCase):
    def path_of(self, name):
        if not (REAL_MODELS / name).exists():
            self.skipTest(f"{name} is not in OARLOCK_MODELS")
        return REAL_MODELS / name

    def check_against_the_cpu(self, name, precision):
        cpu = oarlock.Model(self.path_of(name))
        gpu = oarlock.Model(self.path_of(name), device="cuda", precision=precision)
        for shape in CASES[name]:
            x = picture(shape)
            inputs = {cpu.inputs[0].name: x * 255 if "yunet" in name else x * 2 - 1}
            expected = cpu.run(inputs)
            # Launched one by one, then as a new graph, then as a kept one.
            runs = [gpu.run(inputs) for _ in range(3)]
            pairs = [(run[key] - value, value) for run in runs for key, value in expected.items()]
            worst = max(np.abs(change).max() / max(np.abs(value).max(), 1) for change, value in pairs)
            on_cpu = sorted({step.op for step in gpu.profile(inputs) if step.backend not in ("cuda", "view")})
            print(f"{name} {shape} {precision}: worst {worst:.1e}, on the CPU {on_cpu}")
            self.assertLess(worst, TOLERANCES[precision])

    def test_they_match_the_cpu(self):
        for name in CASES:
            for precision in ["fp32"] if name == DETECTOR else TOLERANCES:
                with self.subTest(name, precision=precision):
                    self.check_against_the_cpu(name, precision)

    # Rounding just the detector's weights to 11 bits moves pixels at the edges of text by more than 1e-2.
    @unittest.expectedFailure
    def test_the_detector_matches_in_fp16(self):
        self.check_against_the_cpu(DETECTOR, "fp16")

    @unittest.expectedFailure
    def test_the_detector_matches_in_tf32(self):
        self.check_against_the_cpu(DETECTOR, "tf32")

    def test_an_unseen_shape_costs_little(self):
        for precision in ("fp32", "fp16"):
            model = oarlock.Model(self.path_of(DETECTOR), device="cuda", precision=precision)
            model.run({"x": picture((1, 3, 640, 640))})
            extras = []
            for height, width in np.random.default_rng(0).integers(4, 31, (24, 2)) * 32:
                inputs = {"x": picture((1, 3, height, width))}
                times = []
                for _ in range(5):
                    start = time.perf_counter()
                    model.run(inputs)
                    times.append(time.perf_counter() - start)
                extras.append(1e3 * (times[0] - min(times)))
            print(f"new shape in {precision}: median {statistics.median(extras):.2f} ms extra, most {max(extras):.2f}")
            self.assertLess(statistics.median(extras), 5)

    def test_destroying_a_model_returns_its_memory(self):
        def use_and_close():
            with oarlock.Model(self.path_of(DETECTOR), device="cuda") as model:
                for size in (320, 960, 960):
                    model.run({"x": picture((1, 3, size, size))})
                return free_bytes()

        use_and_close()  # The driver keeps the kernels' code.
        before = free_bytes()
        during = min(use_and_close() for _ in range(3))
        print(f"memory: {(before - during) >> 20} MB in use, {(before - free_bytes()) >> 20} MB after closing")
        self.assertGreater(before - during, 20 << 20)
        self.assertLessEqual(before - free_bytes(), 0)


class DeviceMemory(unittest.TestCase):
    def check(self, x, y):
        actual = y if isinstance(y, np.ndarray) else torch.from_dlpack(y).cpu().numpy()
        np.testing.assert_allclose(actual, models.dense_result(x.cpu().numpy()), atol=1e-5)

    def test_results_stay_on_the_device_and_outlive_the_model(self):
        with dense_model() as model:
            inputs = [torch.randn(5, 3, device="cuda") for _ in range(20)]
            results = [model.run({"x": x})["y"] for x in inputs]
        self.assertEqual((results[0].shape, results[0].dtype), ((5, 40), np.float32))
        for x, y in zip(inputs, results, strict=True):
            self.check(x, y)

    def test_buffers_are_read_and_written_in_place_however_aligned(self):
        model = dense_model()
        for offset in (0, 1):
            x = torch.empty(offset + 21, device="cuda")[offset:].view(7, 3)
            y = torch.empty(offset + 280, device="cuda")[offset:].view(7, 40)
            inputs = {"x": oarlock.DeviceArray(x)}
            for _ in range(3):
                x.normal_()
                self.assertIs(model.run(inputs, out={"y": y})["y"], y)
                self.check(x, y)

    def test_work_is_queued_on_the_callers_streams(self):
        model, streams = dense_model(), [torch.cuda.Stream(), torch.cuda.Stream()]
        pairs = []
        for turn in range(6):
            with torch.cuda.stream(streams[turn % 2]):
                torch.cuda._sleep(2_000_000)
                x = torch.randn(300, 3, device="cuda")
                pairs.append((x, model.run({"x": x}, stream=streams[turn % 2].cuda_stream)["y"]))
        torch.cuda.synchronize()
        for x, y in pairs:
            self.check(x, y)

    def test_pinned_arrays(self):
        x, y = oarlock.pinned_zeros((4, 3)), oarlock.pinned_zeros((4, 40))
        x[:] = np.arange(3)
        self.assertTrue(torch.from_numpy(x).is_pinned())
        dense_model().run({"x": x}, out={"y": y})
        self.check(torch.from_numpy(x), y)

    def test_trimming_returns_scratch_memory(self):
        model, x = dense_model(), torch.randn(1 << 20, 3)
        model.run({"x": x})
        before = free_bytes()
        model.trim()
        self.assertGreater(free_bytes() - before, 100 << 20)
        self.check(x[:9], model.run({"x": x[:9]})["y"])

    def test_threads_share_a_model(self):
        model = dense_model()
        inputs = [torch.randn(1 + i % 7, 3) for i in range(400)]
        with ThreadPoolExecutor(8) as pool:
            for x, y in zip(inputs, pool.map(lambda x: model.run({"x": x})["y"], inputs), strict=True):
                self.check(x, y)


class Errors(unittest.TestCase):
    def test_a_device_that_is_not_there(self):
        with self.assertRaisesRegex(oarlock.DeviceError, "there is no CUDA device 99"):
            oarlock.Model(models.dense().SerializeToString(), device="cuda:99")

    def test_a_forked_child_is_refused(self):
        model, inputs = dense_model(), {"x": np.ones((1, 3), np.float32)}
        model.run(inputs)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            try:
                model.run(inputs)
            except oarlock.DeviceError:
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_arrays_that_cannot_be_read(self):
        x = torch.zeros(3, 3, device="cuda")
        with self.assertRaisesRegex(oarlock.InvalidArgumentError, "contiguous"):
            dense_model().run({"x": x.T})
        with self.assertRaisesRegex(oarlock.InvalidArgumentError, "is in device memory"):
            oarlock.Model(models.dense().SerializeToString()).run({"x": x})

    def test_an_index_out_of_range(self):
        ports = [models.port("i", ["n"], np.int64)], [models.port("y", ["n", 40])]
        graph = models.model([("Gather", ["w", "i"], "y")], *ports, w=models.WEIGHT)
        model = oarlock.Model(graph.SerializeToString(), device="cuda")
        with self.assertRaisesRegex(oarlock.InvalidArgumentError, "out of range"):
            model.run({"i": [0, 3]})
        np.testing.assert_array_equal(model.run({"i": [-1, 1]})["y"], models.WEIGHT[[-1, 1]])

    def test_exhausted_memory_leaves_the_model_usable(self):
        # Every sum is needed until the end, and the card has no room for them all.
        count = torch.cuda.mem_get_info()[1] // (4 * 40000**2) + 2
        nodes = [("Add", ["a", "b"], "s0"), *(("Add", [f"s{i}", "b"], f"s{i + 1}") for i in range(count))]
        nodes += [("Max", [f"s{i}" for i in range(count, -1, -1)], "most"), ("ReduceMax", ["most"], "y")]
        graph = models.model(nodes, [models.port("a", ["n", 1]), models.port("b", ["n"])], [models.port("y", [1, 1])])
        model = oarlock.Model(graph.SerializeToString(), device="cuda")
        with self.assertRaisesRegex(oarlock.OutOfMemoryError, "bytes of GPU memory"):
            model.run({"a": np.ones((40000, 1), np.float32), "b": np.ones(40000, np.float32)})
        self.assertEqual(model.run({"a": [[1.0]], "b": [1.0]})["y"].item(), count + 2)
