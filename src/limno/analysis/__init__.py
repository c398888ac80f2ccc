"""`limno.profile()` and its result."""
