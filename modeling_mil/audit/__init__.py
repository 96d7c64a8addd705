"""Drawing messages by chance, and estimating from their labels how good the flags are."""
