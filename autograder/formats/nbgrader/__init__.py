"""Assignments that were written for nbgrader, read as they are."""
