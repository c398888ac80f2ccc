"""Tables in and out: Delta, Parquet, CSV and data frames to Arrow, and Arrow to Delta."""
