"""The benchmark's networks in PyTorch, with seeded random weights, and their export to ONNX."""

import sys
import warnings
from pathlib import Path

import torch

NAMES = ("mobilenet_v2", "resnet50", "bert_base")
TOKENS = 128


class Bert(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        import transformers  # It takes seconds, and the other networks do without.

        super().__init__()
        self.encoder = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=ids).last_hidden_state


def example(name: str, batch: int) -> torch.Tensor:
    return torch.randint(0, 30000, (batch, TOKENS)) if name == "bert_base" else torch.randn(batch, 3, 224, 224)


@torch.no_grad()  # type: ignore[untyped-decorator]
def build(name: str) -> torch.nn.Module:
    torch.manual_seed(0)
    if name == "bert_base":
        return Bert().eval()
    import torchvision
    from torch.fx.experimental.optimization import fuse

    model = getattr(torchvision.models, name)()
    # Without real statistics in the batch norms, activations fade to zero or outgrow float16.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.fill_(0.25)
            module.bias.fill_(0.25)
    model(example(name, 4))
    return fuse(model.eval())


def export(name: str, path: Path) -> None:
    axes = {"x": {0: "batch"}, "y": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            build(name),
            (example(name, 2),),
            path,
            input_names=["x"],
            output_names=["y"],
            dynamic_axes=axes,
            dynamo=False,
        )


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
