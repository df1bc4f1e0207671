"""What the commands that write leave behind."""

from safeio._formats.sidecars import read_classes
from safeio._formats.writable import Outcome

__all__ = ["Outcome", "read_classes"]
