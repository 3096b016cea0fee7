"""One run from its plan to its conclusion, with no pytest."""
