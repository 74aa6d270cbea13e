"""Numbers computed from the cells file. report/ puts them into words."""
