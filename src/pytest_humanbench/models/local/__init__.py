"""The local engine: a transformers checkpoint behind an OpenAI-shaped server.

A chat body (`body.Body`) may hold a `form`, whose lines are each a prefix, an allowed answer and an end: an end-of-turn
token, or one that starts with a line break. Sampling settings apply first, token by token, to the whole vocabulary. A
number counts in every plain spelling and every split into tokens, and an option in the tokenizer's own split.

The response's `allowed_mass` is measured after the sampling settings, so a temperature that would turn free replies
into noise lowers it, and cannot pass for well-spread answers. Where they leave no allowed answer the content is empty
and the mass 0: a cold trial can be lost so. With `wants`, the response holds `probabilities` by whole reply in place of
a draw.

A seeded answer depends on the body alone, apart from float noise, which depends on the requests that share a pass.
"""
