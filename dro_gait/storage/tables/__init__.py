"""CSV and Parquet files, as people and spreadsheets save them."""
