"""Tasks whose haystack is many turns. Each turn's start is a decoy, and the haystack's text fills the turns."""
