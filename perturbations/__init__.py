"""One-factor changes as data."""
