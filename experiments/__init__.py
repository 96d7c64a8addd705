"""The experiment runner: `python -m experiments --help`."""
