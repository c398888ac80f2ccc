"""The gateway: it passes a request to a model server, and logs and counts it. No database lies on that path."""
