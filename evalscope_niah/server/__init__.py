"""What a server publishes, and what its reply or error means. Knows no plan."""
