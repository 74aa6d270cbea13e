"""From a reply to a score: drop the thinking, take the answer, compare."""

GRADER_VERSION = 4
"""Raise it whenever a stored reply could get another rule score."""
