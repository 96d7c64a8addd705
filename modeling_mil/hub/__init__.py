"""Cards, dataset folders and publishing."""
