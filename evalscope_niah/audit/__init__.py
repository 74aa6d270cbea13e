"""The audit of a serving build: each cell is asked cold, from the cache, in a later turn and under load."""
