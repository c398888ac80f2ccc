"""Spark SQL in, DuckDB out."""
