"""`mil predict --screen`: a quick guess at each message, so that the encoder reads only the doubtful ones."""
