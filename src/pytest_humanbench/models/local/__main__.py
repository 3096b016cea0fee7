"""Serve a transformers checkpoint on 127.0.0.1. The API key is read from HUMANBENCH_ENGINE_KEY.

HUMANBENCH_ENGINE_CACHE_MB sets the memory for the keys and values of earlier prompts. The default is a third of free
CUDA memory; elsewhere it is half the model's size, within a third of free memory, and at least 640.
"""

import argparse
import os
import sys

from aiohttp import web

from pytest_humanbench.errors import HumanbenchError, RunFailure, UsageError
from pytest_humanbench.models.local.server import application


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m pytest_humanbench.models.local", description=__doc__)
    parser.add_argument("source", help="a hub id, a checkpoint folder or a GGUF file")
    parser.add_argument("--adapter", help="a LoRA adapter's folder or hub id")
    parser.add_argument("--port", type=int, required=True, help="on which it listens, once the model is loaded")
    parser.add_argument("--served-name", required=True, help="the model's name in requests")
    parser.add_argument("--revision", help="a branch, tag or commit of a hub model")
    parser.add_argument("--device", default="auto", help="cpu, cuda, cuda:1, mps (default: a GPU if any)")
    parser.add_argument("--dtype", default="auto", help="default: float32 on a CPU, else the checkpoint's")
    try:
        _serve(parser.parse_args(arguments))
    except HumanbenchError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        return error.exit_code
    return 0


def _serve(options: argparse.Namespace) -> None:
    if options.dtype not in ("auto", "float32", "bfloat16", "float16"):
        raise UsageError(f"Unknown dtype {options.dtype!r}. Choose from: auto, float32, bfloat16, float16.")
    megabytes = os.environ.get("HUMANBENCH_ENGINE_CACHE_MB")
    if megabytes and not megabytes.isdecimal():
        raise UsageError(f"HUMANBENCH_ENGINE_CACHE_MB must be a whole number, not {megabytes!r}.")
    # Read when torch loads. Threads that spin while they wait are many times slower on shared cores.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        from pytest_humanbench.models.local.loading import load
    except ImportError as error:
        raise RunFailure(
            f"The local engine needs torch and transformers ({error}). "
            "Install them: pip install 'pytest-humanbench[local]'"
        ) from error
    cache_bytes = int(megabytes) * 2**20 if megabytes else None
    engine, versions = load(
        options.source, options.revision, options.device, options.dtype, cache_bytes, options.adapter
    )
    app = application(engine, options.served_name, versions, os.environ.get("HUMANBENCH_ENGINE_KEY"))
    try:
        web.run_app(
            app,
            host="127.0.0.1",
            port=options.port,
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=1,
        )
    except OSError as error:
        raise RunFailure(f"Cannot listen on port {options.port} ({error.strerror}). Use another.") from error
    finally:
        engine.close()


if __name__ == "__main__":
    sys.exit(main())
