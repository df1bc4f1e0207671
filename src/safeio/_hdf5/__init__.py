"""HDF5 files: what is in them, how their datasets line up as fields, and the source."""
