"""What the tests share: writers of inputs, and short ways to run and compare."""
