"""MXNet's iterators and its `image` and `recordio` modules."""
