"""Objects with `__len__` and `__getitem__`."""
