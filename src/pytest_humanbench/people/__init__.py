"""Human figures, as anchors."""
