"""Exports Hugging Face models from PyTorch to ONNX.

Between them the large ones use both of PyTorch's exporters and both spellings of attention. A name such as
small_bert-dynamo-sdpa gives a narrow model with seeded weights, in any of those combinations. One such as
timm-dla34-3x224x224 gives that library's architecture with seeded weights, for one sample of that shape.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers

# An input's example, and the names of its free axes.
Inputs = dict[str, tuple[torch.Tensor, dict[int, str]]]

TRACED, DYNAMO = "traced", "dynamo"
# The older set has neither LayerNormalization nor Gelu, so both are spelt in pieces.
OPSETS = {TRACED: 14, DYNAMO: 18}


@dataclass(frozen=True)
class Recipe:
    model: torch.nn.Module
    inputs: Inputs
    outputs: list[str]
    call: Callable[..., tuple[torch.Tensor, ...]] | None = None


class Flat(torch.nn.Module):
    """The model as a function from tensors to tensors."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.model = recipe.model
        self.recipe = recipe

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if self.recipe.call:
            return self.recipe.call(self.model, *tensors)
        result = self.model(**dict(zip(self.recipe.inputs, tensors, strict=True)))
        return tuple(result[name] for name in self.recipe.outputs)


def vision(model: Any, outputs: list[str], has_free_size: bool) -> Recipe:
    axes = {0: "batch", 2: "height", 3: "width"} if has_free_size else {0: "batch"}
    return Recipe(model, {"pixel_values": (torch.randn(2, 3, 224, 224), axes)}, outputs)


def bert(model: Any) -> Recipe:
    mask = torch.ones(2, 9, dtype=torch.int64)
    mask[1, 6:] = 0
    examples = {"input_ids": 1000 * mask, "attention_mask": mask, "token_type_ids": 0 * mask}
    inputs = {name: (example, {0: "batch", 1: "length"}) for name, example in examples.items()}
    return Recipe(model, inputs, ["last_hidden_state", "pooler_output"])


def whisper_encoder(model: Any) -> Recipe:
    return Recipe(model.encoder, {"input_features": (torch.randn(2, 80, 3000), {0: "batch"})}, ["last_hidden_state"])


def gpt2_step(model: Any) -> Recipe:
    def step(model: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(input_ids=ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    count = 2 * model.config.n_layer
    mask = torch.ones(2, 8, dtype=torch.int64)
    mask[1, :2] = 0
    inputs = {
        "input_ids": (torch.full((2, 3), 1000), {0: "batch", 1: "length"}),
        "attention_mask": (mask, {0: "batch", 1: "total"}),
        **{f"past_{i}": (torch.randn(2, 12, 5, 64), {0: "batch", 2: "past"}) for i in range(count)},
    }
    return Recipe(model, inputs, ["logits", *(f"present_{i}" for i in range(count))], step)


def untrained(library: str, name: str, shape: str) -> Recipe:
    def first_result(model: Any, x: torch.Tensor) -> tuple[torch.Tensor]:
        result = model(x)
        return (next(iter(result.values())) if isinstance(result, dict) else result,)

    if library == "timm":
        model = timm.create_model(name)
    elif library == "torchvision":
        is_segmenter = name in torchvision.models.list_models(torchvision.models.segmentation)
        model = torchvision.models.get_model(name, **({"weights_backbone": None} if is_segmenter else {}))
    else:
        model = transformers.AutoModelForSemanticSegmentation.from_config(transformers.AutoConfig.for_model(name))
    return Recipe(model, {"x": (torch.randn(1, *map(int, shape.split("x"))), {})}, ["y"], first_result)


def load(kind: str, repository: str, attention: str = "eager") -> Any:
    return getattr(transformers, kind).from_pretrained(repository, attn_implementation=attention)


def find(name: str) -> tuple[Recipe, str]:
    """The recipe and its exporter."""
    match name.split("-"):
        case ["torch_resnet50"]:
            return vision(load("ResNetForImageClassification", "microsoft/resnet-50"), ["logits"], True), TRACED
        case ["vit"]:
            model = load("ViTForImageClassification", "google/vit-base-patch16-224", "sdpa")
            return vision(model, ["logits"], False), DYNAMO
        case ["detr"]:
            model = load("DetrForObjectDetection", "facebook/detr-resnet-50")
            return vision(model, ["logits", "pred_boxes"], True), TRACED
        case ["bert"]:
            return bert(load("BertModel", "google-bert/bert-base-uncased", "sdpa")), TRACED
        case ["whisper_encoder"]:
            return whisper_encoder(load("WhisperModel", "openai/whisper-tiny")), DYNAMO
        case ["gpt2_step"]:
            return gpt2_step(load("GPT2LMHeadModel", "openai-community/gpt2")), TRACED
        case ["small_bert", exporter, attention]:
            sizes = {"hidden_size": 48, "num_attention_heads": 4, "intermediate_size": 96, "num_hidden_layers": 2}
            config = transformers.BertConfig(**sizes, initializer_range=0.2, attn_implementation=attention)
            return bert(transformers.BertModel(config)), exporter
        case ["small_gpt2", exporter, attention]:
            config = transformers.GPT2Config(n_layer=1, n_inner=64, vocab_size=2000, attn_implementation=attention)
            return gpt2_step(transformers.GPT2LMHeadModel(config)), exporter
        case ["timm" | "torchvision" | "transformers" as library, architecture, shape]:
            return untrained(library, architecture, shape), TRACED
    raise ValueError(f"no recipe is named {name}")


def main(name: str, folder: str) -> None:
    torch.manual_seed(0)
    recipe, exporter = find(name)
    examples, axes = zip(*recipe.inputs.values(), strict=True)
    options: dict[str, Any] = {"dynamo": True, "dynamic_shapes": (axes,), "external_data": False}
    if exporter == TRACED:
        options = {"dynamo": False, "dynamic_axes": dict(zip(recipe.inputs, axes, strict=True))}
    with torch.no_grad():
        torch.onnx.export(
            Flat(recipe).eval(),
            examples,
            Path(folder) / "model.onnx",
            input_names=list(recipe.inputs),
            output_names=recipe.outputs,
            opset_version=OPSETS[exporter],
            **options,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
