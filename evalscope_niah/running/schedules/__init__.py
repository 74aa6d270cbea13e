"""Which cell goes next, and with which others."""
