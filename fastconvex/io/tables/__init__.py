"""CSV, TSV and Parquet: from cells as people write them to columns of numbers."""
