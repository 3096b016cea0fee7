"""Findings: declaring one, calling it, and judging what it asserted."""
