"""The local engine: a transformers model behind a loopback server of its own."""
