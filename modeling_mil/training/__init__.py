"""Training, through transformers' Trainer."""
