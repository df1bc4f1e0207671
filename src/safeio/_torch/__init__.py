"""The calls into torch, which is imported only when one is made."""
