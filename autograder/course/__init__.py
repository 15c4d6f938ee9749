"""Reads a course folder: config, master notebooks, checks and known answers."""
