"""Putting a LoRA adapter on a loaded model."""

from typing import Any

import torch
from huggingface_hub import errors as hub_errors

from pytest_humanbench.errors import RunFailure


def adapted(model: Any, source: str, adapter: str) -> Any:
    """The model with the adapter in its layers. Refuses one that would apply only in part."""
    import peft

    config = peft.PeftConfig.from_pretrained(adapter)
    if config.peft_type != peft.PeftType.LORA or getattr(config, "alora_invocation_tokens", None):
        raise RunFailure(f"{adapter} is not a plain LoRA adapter. Merge it into its model, and name that folder.")
    config.inference_mode = True
    unfit = f"The adapter {adapter} does not fit {source}"
    fix = f"It names the model {config.base_model_name_or_path}: use the one that it was trained on."
    try:
        wrapped = peft.PeftModel(model, config)
        loaded = wrapped.load_adapter(adapter, "default", torch_device=str(model.device))
    except (hub_errors.HfHubHTTPError, hub_errors.HFValidationError):
        raise RunFailure(f"The adapter {adapter} has no adapter_model.safetensors. Copy it there.") from None
    except (RuntimeError, ValueError) as error:
        raise RunFailure(f"{unfit}: {str(error).strip().splitlines()[-1].strip()} {fix}") from error
    # PEFT only warns of these, and the model without its adapter would then be tested in its name.
    if strays := [*loaded.missing_keys, *loaded.unexpected_keys]:
        raise RunFailure(f"{unfit}: {len(strays)} of its weights are missing or have no place, as {strays[0]}. {fix}")
    # Merging makes it free to run, but 16 bits would round a small update away.
    return wrapped.merge_and_unload() if model.dtype == torch.float32 else wrapped.get_base_model()
