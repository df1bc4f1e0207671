"""`python -m safeio` is the `safeio` command."""

from safeio._cli import main

if __name__ == "__main__":
    main()
