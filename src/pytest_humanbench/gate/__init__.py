"""The release gate: baselines, losses, the test and its report."""
