"""Logged requests to rows: the spool, the payload table, and one row for each prediction."""
