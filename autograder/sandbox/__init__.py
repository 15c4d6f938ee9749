"""Runs students' code. Only `guest/` runs inside, and nothing that comes out is trusted."""
