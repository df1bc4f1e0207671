"""What users open: the base of all sources, and a module for each format but HDF5."""
