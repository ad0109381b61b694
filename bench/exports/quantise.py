"""Quantises an ONNX classifier of 224x224 pictures as ONNX Runtime advises for x86: QDQ, uint8 by per-channel int8."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization


class Noise(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        pictures = np.random.default_rng(0).standard_normal((2, 1, 3, 224, 224), np.float32)
        self.remaining = ({name: picture} for picture in pictures)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.remaining, None)


def main(source: Path, folder: Path) -> None:
    folded = folder / "folded.onnx"
    quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
    quantization.quantize_static(
        folded,
        folder / "model.onnx",
        Noise(onnx.load(folded).graph.input[0].name),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    folded.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
