"""Finds the final answer in a reply that may reason aloud, hedge or add remarks."""
