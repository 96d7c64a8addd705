"""Users' files to bags. Knows nothing of torch."""
