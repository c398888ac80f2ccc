"""The lakehouse of `limno demo`: a web shop's tables, with a few faults planted in them, monitored for real."""
