"""`load()`, and scoring files. With the starter or a linear export, none of it needs torch."""
