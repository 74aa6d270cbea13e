"""The only code that imports EvalScope."""

# First, so that the import hook never meets a half-imported module of this package.
import evalscope  # noqa: F401
