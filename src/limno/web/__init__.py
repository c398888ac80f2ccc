"""The web UI: pages rendered on the server, which act only through the workspace's own operations."""
