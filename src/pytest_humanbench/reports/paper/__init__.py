"""A stored run for a paper: its tables, figures, data and methods."""
