"""Model entries, clients, server lifetimes and the local engine."""
