"""Tasks whose haystack is many turns. Each turn's start is a decoy, and the haystack's text fills the turns."""

# A recipe stores each turn's start, so very long transcripts get longer turns and not more of them.
_MOST_TURNS = 200


def turns_in(context_length: int, tokens_each: int) -> int:
    return min(_MOST_TURNS, context_length // tokens_each)
