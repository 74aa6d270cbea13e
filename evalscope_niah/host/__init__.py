"""The only code that imports EvalScope."""
