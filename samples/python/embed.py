"""Ranks sentences by how near in meaning they are to the first:  python embed.py QUESTION SENTENCE...

It needs the packages huggingface-hub and tokenizers 1, and downloads all-MiniLM-L6-v2 (90 MB) on first use.
"""

import sys

import numpy as np
import oarlock
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"

model = oarlock.Model(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()


def embed(sentences: list[str]) -> np.ndarray:
    """A vector of length 1 for each sentence."""
    encoded = tokenizer.encode_batch(sentences, padding=Padding(), truncation=Truncation(max_length=256))
    ids = np.array([sentence.ids for sentence in encoded], np.int64)
    mask = np.array([sentence.attention_mask for sentence in encoded], np.int64)
    [tokens] = model.run({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}).values()
    sums = (tokens * mask[:, :, None]).sum(axis=1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    question, *answers = embed(sys.argv[1:])
    for similarity, sentence in sorted(zip(answers @ question, sys.argv[2:], strict=True), reverse=True):
        print(f"{similarity:.2f} {sentence}")
