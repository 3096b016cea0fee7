"""Games of giving, trust, cooperation and coordination."""
