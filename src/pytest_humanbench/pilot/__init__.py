"""From a pilot on a model to a study with people: how many are needed, and how the model can spare some."""
