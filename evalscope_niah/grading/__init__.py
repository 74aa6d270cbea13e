"""From a reply to a score."""

GRADER_VERSION = 1
"""Raise it whenever a stored reply could get another rule score."""
