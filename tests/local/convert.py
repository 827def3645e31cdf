"""Fetches a small model of the Llama family and writes it as GGUF: `python convert.py FOLDER`.

conda-forge's llama.cpp has no converter, and the one in its sources needs torch. This runs in an environment
of its own, with `requirements.txt`.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetched(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name))


def tensors(file: Path) -> dict[str, np.ndarray]:
    """Return a safetensors file of bfloat16 as float32, of which bfloat16 is the upper half."""
    content = np.memmap(file, mode="r")
    start = 8 + int(content[:8].view("<u8")[0])
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    found = {}
    for name, each in header.items():
        assert each["dtype"] == "BF16", f"{name} is {each['dtype']}"
        halves = content[start:][slice(*each["data_offsets"])].view("<u2")
        found[name] = (halves.astype(np.uint32) << 16).view(np.float32).reshape(each["shape"])
    return found


def interleaved(weights: np.ndarray, heads: int) -> np.ndarray:
    """Reorder each head's rows: llama.cpp rotates neighbours, where transformers rotates the two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_tokenizer(writer: gguf.GGUFWriter, config: dict) -> None:
    tokenizer = json.loads(fetched("tokenizer.json").read_text())
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(json.loads(fetched("tokenizer_config.json").read_text())["chat_template"])


def convert(target: Path, **changes: int) -> None:
    config = json.loads(fetched("config.json").read_text()) | changes
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(fetched("model.safetensors")).items():
        if not (known := names.get_name(name, [".weight"])):
            assert changes, f"{name} is unknown"
            continue
        if (layer := name.split(".")[-2]) in heads:
            weights = interleaved(weights, heads[layer])
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(known, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(target)


if __name__ == "__main__":
    # Cut to one layer of its 30, the model writes nonsense, but reads a long prompt in seconds.
    convert(Path(sys.argv[1], "stump.gguf"), num_hidden_layers=1, max_position_embeddings=32_768)
    convert(Path(sys.argv[1], "smol.gguf"))
