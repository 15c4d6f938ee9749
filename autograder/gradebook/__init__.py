"""The one source of truth for a course, and the only SQL."""
