"""Training. `run.py` takes a run from its flags to its folder, and `recipe.py` holds all that it decides."""
