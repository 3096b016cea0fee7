"""The local engine: a transformers checkpoint behind an OpenAI-shaped server. See docs/local-engine.md."""
