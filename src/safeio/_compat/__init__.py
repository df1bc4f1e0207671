"""Other libraries' interfaces, translated onto the loader."""
