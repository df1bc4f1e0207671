"""Tables: in memory, in CSV files and in Parquet files."""
