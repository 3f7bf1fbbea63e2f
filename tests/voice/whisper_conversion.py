"""Convert a multilingual, single-file Whisper checkpoint to CTranslate2's format.

The official converter needs torch and transformers, several gigabytes that no test uses.
"""

import json
import shutil
from pathlib import Path

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer


class Checkpoint:
    """Copies named tensors into the parts of a model specification."""

    def __init__(self, path: Path) -> None:
        self.tensors = {k.removeprefix("model."): v for k, v in load_file(path).items()}

    def fill_linear(self, part, *names: str) -> None:
        """Several projections are fused into one matrix. Keys have no bias, so theirs is zero."""
        weights = [self.tensors[f"{name}.weight"] for name in names]
        biases = [
            self.tensors.get(f"{name}.bias", np.zeros(len(weight), weight.dtype))
            for name, weight in zip(names, weights, strict=True)
        ]
        part.weight, part.bias = np.concatenate(weights), np.concatenate(biases)

    def fill_norm(self, part, name: str) -> None:
        part.gamma, part.beta = self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def fill_attention(self, part, name: str, groups: list[list[str]]) -> None:
        self.fill_norm(part.layer_norm, f"{name}_layer_norm")
        for linear, group in zip(part.linear, groups, strict=True):
            self.fill_linear(linear, *(f"{name}.{projection}_proj" for projection in group))

    def fill_stack(self, stack, side: str) -> None:
        stack.position_encodings.encodings = self.tensors[f"{side}.embed_positions.weight"]
        self.fill_norm(stack.layer_norm, f"{side}.layer_norm")
        for index, layer in enumerate(stack.layer):
            name = f"{side}.layers.{index}"
            self.fill_attention(
                layer.self_attention, f"{name}.self_attn", [["q", "k", "v"], ["out"]]
            )
            if side == "decoder":
                self.fill_attention(
                    layer.attention, f"{name}.encoder_attn", [["q"], ["k", "v"], ["out"]]
                )
            self.fill_norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self.fill_linear(layer.ffn.linear_0, f"{name}.fc1")
            self.fill_linear(layer.ffn.linear_1, f"{name}.fc2")


def convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    generation = json.loads((source / "generation_config.json").read_text())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    checkpoint = Checkpoint(source / "model.safetensors")
    checkpoint.fill_stack(spec.encoder, "encoder")
    checkpoint.fill_stack(spec.decoder, "decoder")
    checkpoint.fill_linear(spec.encoder.conv1, "encoder.conv1")
    checkpoint.fill_linear(spec.encoder.conv2, "encoder.conv2")
    embeddings = checkpoint.tensors["decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    timestamps = [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - len(ids))]
    spec.register_vocabulary(sorted(ids, key=ids.get) + timestamps)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())
    spec.config.alignment_heads = generation["alignment_heads"]

    spec.validate()
    spec.optimize(quantization="float16")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)
