"""What would bring a model closer to people: reasoning prompts, and other sampling settings."""
