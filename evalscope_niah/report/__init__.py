"""What a command has to say, built once as blocks, and the files that hold it."""
