"""Two studies of the dictator game: with open answers, and with personas."""
