"""What the commands do, as typed functions that print nothing."""
