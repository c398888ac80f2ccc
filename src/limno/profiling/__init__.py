"""Plan tasks, run them, and assemble and publish the two metric tables."""
