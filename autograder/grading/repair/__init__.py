"""Finds the faulty line, by trying small edits to a failed answer until its checks pass."""
