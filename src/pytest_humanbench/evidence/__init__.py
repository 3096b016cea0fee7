"""What findings take from played cells: measures, their estimates, and the comparisons made of them."""
