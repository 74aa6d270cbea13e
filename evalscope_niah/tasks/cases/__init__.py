"""The user's own questions, each with its context buried in the haystack."""
