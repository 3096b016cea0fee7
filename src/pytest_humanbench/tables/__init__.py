"""Reading a table of answers as people save it. What cannot be read with certainty is an error with its row."""
