"""Grades one notebook: runs it in the sandbox, tries the checks, and explains what failed."""
