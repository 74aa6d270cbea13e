"""Records from the files, folders and hub data sets that users bring."""
