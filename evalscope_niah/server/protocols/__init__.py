"""One module for each API: `read` takes a whole reply's JSON, and `read_stream` a streamed one's events."""
