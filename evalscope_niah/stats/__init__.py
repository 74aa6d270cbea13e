"""Statistics that take numbers, and know no row."""
