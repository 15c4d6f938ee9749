"""Explains a failure: its hint, an example, and the student's cell and line."""
