"""Dataset builders. On datasets 3.6, each builder's file also works as a loading script."""
