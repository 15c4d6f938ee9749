"""Grades Jupyter notebooks with hidden pytest checks."""

__version__ = "0.1.0"
