"""One module for each group of pages. Its `router` is mounted with no further registration."""
