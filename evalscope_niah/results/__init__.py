"""The cells file and everything computed from it."""
