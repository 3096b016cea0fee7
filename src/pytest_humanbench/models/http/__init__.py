"""Asking a model over HTTP: bodies, retries, and the checks before a run."""
