"""The HTTP server: Databricks' REST API and Limno's own, as thin routes over the workspace."""
