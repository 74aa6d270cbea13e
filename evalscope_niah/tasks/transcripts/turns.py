"""How many turns a transcript has."""

# A recipe stores each turn's start, so very long transcripts get longer turns and not more of them.
_MOST = 200


def turns_in(context_length: int, tokens_each: int) -> int:
    return min(_MOST, context_length // tokens_each)
