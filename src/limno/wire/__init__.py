"""Other formats to and from our model: Databricks' JSON, YAML files, and calls to a server."""
