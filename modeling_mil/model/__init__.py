"""All that travels with a checkpoint.

Saving copies these files beside the weights, flat, for `trust_remote_code`. So they import each
other only as `from .x import Y`, and import nothing else of this package.

Scoring shares `bag_input`, `correction`, `flags`, `highlights`, `label_names`, `linear`, `prediction`,
`scoring`, `settings` and `windows` with the model. Those import neither torch nor transformers.
"""
