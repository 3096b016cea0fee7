"""The plan, the scheduler and the store."""
