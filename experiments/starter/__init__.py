"""Rebuilding the starter model: `python -m experiments.starter`."""
