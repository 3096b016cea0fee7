"""Findings as tests, one file a game."""
