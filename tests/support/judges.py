"""Simulated judges."""

import json
import re

# The try-out holds four right and four wrong replies for each subset.
TRIALS = 8


def part(request, tag):
    return re.search(f"<{tag}>\n(.*)\n</{tag}>", request.user, re.DOTALL)[1]


def fair(request):
    """10 where the reply holds the reference or an accepted answer word for word, or what follows its "is"."""
    accepted = re.split(r"\nAlso accepted: |\n也可以答：| \| ", part(request, "reference"))
    accepted.append(re.split(r" is |是去?", accepted[0])[-1])
    return json.dumps({"reason": "compared", "verdict": 10 * any(text in part(request, "reply") for text in accepted)})


def fair_until(model, then):
    """A judge that is fair in its try-out, and replies with `then` once the model has been asked."""

    def judge(request):
        if not model.prompts:
            return fair(request)
        return then(request) if callable(then) else then

    return judge
