"""What is hidden in the haystack, what is asked, and which reply is right."""
