"""Ray Data: read tasks that each run a loader over a stretch of positions."""
