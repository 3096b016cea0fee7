"""What a run or a command prints."""
