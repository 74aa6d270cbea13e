"""Plain text: its normal form, numerals, word lists and the default wording of a prompt."""
