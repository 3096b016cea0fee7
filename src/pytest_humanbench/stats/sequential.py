"""When a run that may stop early looks at its data."""

LOOKS: tuple[tuple[int, float], ...] = ((15, 0.005), (30, 0.005), (60, 0.01), (120, 0.03))
"""(units, one-sided alpha) for each look. The alphas sum to 0.05, so all looks together err no more."""
