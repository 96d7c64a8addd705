"""The experiments behind the figures of the docs.

- `papers/` repeats the two papers, from the grids in `grids/` into `results/`.
- `loop/` measures what `mil sample`, `mil audit` and `mil adapt` make of a platform's labels.
- `starter/` builds the two starters.

`report.py` writes their results into the docs. `platforms.py` and `public_files.py` read the public data.
"""
