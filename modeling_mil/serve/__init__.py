"""`mil serve`: the HTTP app, with a module for each protocol."""
