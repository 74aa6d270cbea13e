"""Files and hubs, read into text and records."""
