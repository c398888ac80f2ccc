"""Everything stored and who may touch it. A `Session` is the workspace as one principal sees it."""
