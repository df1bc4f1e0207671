"""Arguments, limits and notices: what every layer uses."""
