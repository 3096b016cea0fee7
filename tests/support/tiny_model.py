"""A tiny language model with random weights, saved as a checkpoint folder for `local:FOLDER`."""

import json
from pathlib import Path

CHAT_TEMPLATE = (
    "{% for message in messages %}<|{{ message.role }}|>\n{{ message.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>\n{% endif %}"
)
# Ġ is a space. As in real tokenizers, it joins letters and the minus sign.
MERGES = [("#", "#"), ("##", "#"), ("Ġ", "-"), ("Ġ", "A"), ("Ġ", "B"), ("Ġ", "y"), ("e", "s"), ("Ġ", "n")]
DIGIT_MERGES = [("Ġ", "1"), ("Ġ", "2"), ("1", "0"), ("2", "5"), ("0", "0")]


def tiny_tokenizer(*, chat_template=CHAT_TEMPLATE, merge_digits=False):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    merges = MERGES + (DIGIT_MERGES if merge_digits else [])
    pieces = sorted(pre_tokenizers.ByteLevel.alphabet()) + ["".join(pair) for pair in merges]
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|end|>", chat_template=chat_template)


def save_tiny_model(
    folder, *, seed=0, chat_template=CHAT_TEMPLATE, merge_digits=False, model_type="llama", **config
) -> Path:
    """Write the checkpoint. It favours digits and line ends, so that numbers hold much of its probability."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    tokenizer = tiny_tokenizer(chat_template=chat_template, merge_digits=merge_digits)
    settings = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 16384,
        "initializer_range": 0.15,
        "tie_word_embeddings": False,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **settings | config))
        # One large constant feature stands in for the bias that the output layer lacks.
        model.get_input_embeddings().weight[:, 0] = 4
        bias = model.get_output_embeddings().weight[:, 0]
        bias.zero_()
        bias[tokenizer.convert_tokens_to_ids(list("0123456789"))] = 1.2
        bias[tokenizer.convert_tokens_to_ids(["Ċ", "<|end|>"])] = 1.5
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)


def save_as_gguf(folder, path) -> Path:
    """Write the tiny Llama checkpoint in `folder` as a GGUF file with 8-bit matrices."""
    import gguf
    from safetensors.numpy import load_file

    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    for field, key in {
        "block_count": "num_hidden_layers",
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "head_count": "num_attention_heads",
        "head_count_kv": "num_key_value_heads",
        "layer_norm_rms_eps": "rms_norm_eps",
        "rope_dimension_count": "head_dim",
        "vocab_size": "vocab_size",
        "bos_token_id": "eos_token_id",
        "eos_token_id": "eos_token_id",
    }.items():
        getattr(writer, f"add_{field}")(config[key])
    pieces = tiny_tokenizer().convert_ids_to_tokens(range(config["vocab_size"]))
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(pieces)
    writer.add_token_types([3 if piece == "<|end|>" else 1 for piece in pieces])
    writer.add_token_merges([" ".join(pair) for pair in MERGES])
    writer.add_chat_template(CHAT_TEMPLATE)
    names, kind = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2), gguf.GGMLQuantizationType.Q8_0
    for key, weights in load_file(folder / "model.safetensors").items():
        if count := heads.get(key.split(".")[-2]):  # GGUF interleaves each head's two rotary halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        name = names.get_name(key, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quants.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
