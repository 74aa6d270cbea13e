"""The cells file, and the basic statistics of its rows."""
