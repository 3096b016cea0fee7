"""Forms filled through a server's token routes: every allowed reply's probability, or one draw from them.

They match the local engine's with a temperature alone. vLLM applies `min_p` before `top_k` and `top_p`, and cuts among
all tokens, where the local engine cuts among those that start with the prefix's space. The mass of options can be
slightly low, since tokens that a server does not show are taken to start with that space. A draw's `allowed_mass` is 1
if its first sample was allowed and else 0, so only its mean over decisions is the mass.
"""
