"""A tiny language model with random weights, saved as a checkpoint folder for `local:FOLDER`."""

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
