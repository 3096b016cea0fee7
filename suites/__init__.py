"""Findings as tests: a folder for each domain, and a file for each study."""
