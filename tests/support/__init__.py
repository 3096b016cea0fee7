"""Servers, players and runners that the tests and benchmarks share."""
