"""Rules and payoffs: one module a game, with no prompt formatting, I/O or statistics."""
