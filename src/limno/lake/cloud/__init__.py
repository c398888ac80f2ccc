"""S3, Azure and Google Cloud Storage. Only `lake` comes here, and only for a location in one of them."""
