"""One module for each service. Each has a `router`, which the server mounts with no further registration."""
