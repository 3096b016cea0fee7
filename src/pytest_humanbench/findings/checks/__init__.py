"""Verdicts, each a pure function of a recorded comparison."""
