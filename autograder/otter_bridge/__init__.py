"""Where our results and otter's classes meet."""
