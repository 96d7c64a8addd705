"""The two papers: grids of training runs, their scoring, and the tables and verdicts made of them."""
