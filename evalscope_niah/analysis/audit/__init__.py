"""Whether a serving build is sound: what was found, and whether each condition was really met."""
