"""Reading a server's log: how far it has come, and why it failed."""

import re

PORT_TAKEN = "Address already in use"

_TAIL_LINES = 20
_LINE_LENGTH = 400

# In the order in which a start goes through them.
_STAGES = {
    "reading the model's configuration": r"non-default args",
    "starting the engine": r"Initializing a V\d LLM engine",
    "fetching and loading the weights": r"Loading (model|safetensors|weights)",
    "compiling": r"Starting torch\.compile|Dynamo bytecode transform",
    "capturing CUDA graphs": r"Capturing CUDA graph",
    "opening the API": r"Starting vLLM server",
}

# The first that matches is the cause, so the specific ones come first.
_CAUSES = {
    r"Failed to infer device type|No CUDA GPUs are available|Found no NVIDIA driver": (
        "vLLM found no GPU. Run on a machine with one (check nvidia-smi and CUDA_VISIBLE_DEVICES), "
        "use --model local:{source} for a small model, or give a running server with --humanbench-url."
    ),
    r"GatedRepoError|gated repo": (
        "{source} is gated. Accept its licence on its hub page, and set HF_TOKEN to a token of that account."
    ),
    r"RevisionNotFoundError|is not a valid git identifier": (
        "{source} has no such revision. Set revision to one of its branches, tags or commits."
    ),
    r"LocalEntryNotFoundError|OfflineModeIsEnabled|couldn't connect to": (
        "{source} is not in the cache, and the hub cannot be reached. "
        "Check the name, the network and HF_HUB_OFFLINE, or give a folder that holds the model."
    ),
    r"RepositoryNotFoundError|not a valid model identifier|Invalid repository ID or local directory": (
        "{source} is neither a folder with a config.json nor a model on the hub. "
        "Check the name; for a private or gated model, set HF_TOKEN."
    ),
    r"No space left on device": "The disk is full. Free some space, or point HF_HOME at a larger disk.",
    r"Free memory on device .* on startup is less than": (
        "Another program holds part of the GPU's memory. Stop it, choose other GPUs with "
        "CUDA_VISIBLE_DEVICES, or add a lower --gpu-memory-utilization to server_flags."
    ),
    r"larger than the available KV cache memory": (
        "There is too little GPU memory for the model's context. Set a smaller context_length, "
        "such as 8192, or use more GPUs."
    ),
    r"OutOfMemoryError|out of memory|No available memory for the cache blocks|Cannot allocate memory": (
        "There is too little memory for {source}. Use more GPUs, a quantization, "
        "a smaller context_length or a smaller model."
    ),
    r"must be divisible by tensor parallel size": (
        "tensor_parallel must divide the model's number of attention heads. Change it, or leave it out."
    ),
    r"is larger than the number of available GPUs|Cannot provide a placement group": (
        "tensor_parallel × pipeline_parallel × data_parallel is more than the GPUs there are. "
        'Lower them, or set backend = "ray" on a Ray cluster.'
    ),
    r"is greater than the derived max_model_len": "context_length is more than the model has. Lower it.",
    r"No module named 'ray'|Failed to import Ray": (
        "Ray is not installed. Run pip install ray in vLLM's environment, on every node."
    ),
    r"No module named '(torch|transformers)'": (
        "torch or transformers is not installed. Run pip install 'pytest-humanbench[{service}]'."
    ),
    r"error: (unrecognized arguments|argument |ambiguous option).*": (
        "The server rejected its command line ({found}). Correct the model's entry or its server_flags."
    ),
    PORT_TAKEN: "Another program took the server's port. Run again.",
}


def stage(log: str) -> str:
    """The furthest stage of a start that the log shows."""
    reached = [name for name, pattern in _STAGES.items() if re.search(pattern, log)]
    return reached[-1] if reached else "loading"


def tail(log: str) -> str:
    """The log's last lines, short enough to print."""
    lines = [line.rstrip()[:_LINE_LENGTH] for line in log.splitlines() if line.strip()]
    return "\n".join(lines[-_TAIL_LINES:])


def cause(log: str, exit_code: int | None, source: str, service: str) -> str:
    """Why a server failed, and the way out. It has no `exit_code` if it had to be stopped."""
    # Our own programs say it themselves, though a library may add a warning on the way out.
    lines = log.splitlines()
    if said := re.findall(r"^error: (.+)", "\n".join(lines[-5:]), re.MULTILINE):
        return str(said[-1])
    # A healthy start warns of many things that it then does without.
    errors = "\n".join(line for line in lines if not re.search(r"\b(INFO|WARNING)\b", line))
    for pattern, advice in _CAUSES.items():
        if found := re.search(pattern, errors):
            return advice.format(source=source, service=service, found=found[0][:_LINE_LENGTH])
    if exit_code == 128 + 9:
        return (
            "It was killed, as the system does when there is too little memory. "
            "Free some memory, or use a smaller model."
        )
    # vLLM's last error only points at its engine's, which is further up.
    raised = re.findall(r"\b\w+(?:Error|Exception): (?!Engine core init|EngineCore encountered).+", errors)
    reason = f" after {raised[-1][:_LINE_LENGTH]}" if raised else ""
    end = "stopped answering" if exit_code is None else f"exited with code {exit_code}"
    return f"It {end}{reason.rstrip('.')}. Look in its log for the first error."
