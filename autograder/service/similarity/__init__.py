"""Comparing the answers of a class: what is read, earlier terms, and the list of pairs."""
