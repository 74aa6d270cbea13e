"""The cells file: reading, writing and merging it, and the scores that its rows hold."""
