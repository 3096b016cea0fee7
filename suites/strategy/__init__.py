"""Strategy: reasoning about what others will do."""
