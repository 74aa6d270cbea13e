"""Counting tokens as the server does."""
