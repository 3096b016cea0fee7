"""Anchors, assertions, tiers, the score and the release gate."""
