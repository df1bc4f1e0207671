"""Making text from users' files safe to print."""


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters and undecodable bytes, apart from those in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else _escape(c) for c in text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # A byte that os.fsdecode could not decode.
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode("ascii")
