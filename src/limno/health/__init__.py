"""Whether a table is fresh and complete, from its history and a given time."""
