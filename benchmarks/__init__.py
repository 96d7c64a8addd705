"""Timings. Run them on a quiet machine: `python -m benchmarks.peers`."""
