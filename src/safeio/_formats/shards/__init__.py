"""WebDataset tars and TFRecord files: lists of shards, with an index each."""
