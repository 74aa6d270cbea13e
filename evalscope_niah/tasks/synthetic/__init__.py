"""Tasks whose every value is drawn from the seed, and which need no judge."""
