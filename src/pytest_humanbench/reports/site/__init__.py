"""The leaderboard as a page, as Markdown and as JSON."""
