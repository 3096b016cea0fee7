"""The humanbench command."""
