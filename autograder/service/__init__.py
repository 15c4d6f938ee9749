"""Whole jobs, and the only place that joins their stages."""
