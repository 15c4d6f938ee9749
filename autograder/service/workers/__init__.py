"""Processes that stay warm and grade one notebook after another, here or on a cluster."""
