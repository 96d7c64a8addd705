"""Pages for people: the review queue, and a model's curves and mistakes."""
