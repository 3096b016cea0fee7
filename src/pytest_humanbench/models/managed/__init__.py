"""Servers that a run starts and stops itself."""
