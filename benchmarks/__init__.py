"""Benchmarks: whole processes, timed as ratios within one run. See docs/speed.md."""
