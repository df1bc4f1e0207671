"""From a source to batches: orders, the engine, delivery, and the loader on top of them."""
