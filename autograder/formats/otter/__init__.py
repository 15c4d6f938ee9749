"""Otter's format, and the only code outside the bridge that imports otter."""
