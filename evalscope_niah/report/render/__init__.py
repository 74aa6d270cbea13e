"""Blocks as they appear in the terminal, in Markdown, on a page and as pictures."""
