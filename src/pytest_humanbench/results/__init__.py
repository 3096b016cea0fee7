"""A stored run, and what follows from it: tiers, the score, rankings."""
