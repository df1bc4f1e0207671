"""Objects behind URLs. fsspec moves their bytes, and is imported on first use."""
