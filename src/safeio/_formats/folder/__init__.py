"""Class folders and lists of image files."""
