"""A comparison as files, a page, Markdown and in the terminal. All show one `View`."""
