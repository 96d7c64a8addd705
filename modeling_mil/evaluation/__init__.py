"""Metrics, thresholds and comparisons. Knows nothing of torch."""
