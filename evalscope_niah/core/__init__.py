"""The records that every other folder shares."""
