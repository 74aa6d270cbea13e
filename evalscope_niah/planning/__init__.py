"""From a request to a checked plan, with no call to a model."""
