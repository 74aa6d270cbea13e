"""Which cell is sent when, and what each outcome means."""
