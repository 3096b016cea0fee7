"""Social preferences: giving, fairness, trust and cooperation."""
