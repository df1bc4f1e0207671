"""The sources, one folder a format, and the registry that the tools find them in."""
