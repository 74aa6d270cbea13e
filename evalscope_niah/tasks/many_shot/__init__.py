"""Many-shot learning: the prompt is filled with labelled demonstrations."""
