"""Distributions and the metrics declared on them: arrays in, numbers out, no I/O."""
