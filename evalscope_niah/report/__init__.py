"""Views of a run: heatmaps, the terminal and the page."""
