"""Simulated serving builds for an audit: a model, a prefix cache, and perhaps a bug."""

import random
import re
import threading
import time

from rapidfuzz.distance import Prefix

from evalscope_niah.core.randomness import Rng
from tests.support.server import completion

MODELS = {
    "perfect": lambda key, luck: True,
    "weak": lambda key, luck: Rng(key).random() < 0.5,
    "noisy": lambda key, luck: luck < 0.8,
}


class Build:
    """`bug` takes the right code and another request's, and gives the reply, to a share of one condition's."""

    def __init__(self, model="perfect", condition=None, bug=None, beyond=0, share=0.5, cache="reported", queue=False):
        self.model, self.condition, self.bug, self.beyond, self.share = MODELS[model], condition, bug, beyond, share
        self.cache, self.seen = cache, []
        self._held, self._codes, self._out, self._rng = "", ["1234567"], [], random.Random(0)
        self._lock, self._slots = threading.Lock(), threading.Semaphore(1 if queue else 99)

    def __call__(self, request):
        text = "\n".join(message["content"] for message in request.messages)
        asked = re.findall(r"What is the code for (\S+)\?", text)
        if not asked:
            self._held = text
            return "OK"
        code, turn = re.search(rf"The code for {asked[-1]} is (\d+)", text)[1], {"crowd": 1}
        with self._lock:
            shared = Prefix.similarity(text, self._held) / len(text) if self.cache != "none" else 0
            foreign = next(other for other in reversed(self._codes) if other not in text)
            self._held = text
            self._codes.append(code)
            self._out.append(turn)
            for each in self._out:
                each["crowd"] = max(each["crowd"], len(self._out))
        with self._slots:
            time.sleep(0.005 if shared > 0.3 else 0.08)
        with self._lock:
            self._out = [each for each in self._out if each is not turn]
            luck, spoilt = self._rng.random(), self._rng.random() < self.share
        is_later = any(message["role"] == "assistant" for message in request.messages)
        met = "cached" if shared > 0.7 else "partial" if shared > 0.3 else "cold"
        met = "concurrent" if turn["crowd"] > 1 else "follow_up" if is_later else met
        self.seen.append(met)
        reply = f"Answer: {code}" if self.model(asked[-1], luck) else "I cannot find it."
        if self.condition in (met, "any") and request.tokens > self.beyond and spoilt:
            reply = self.bug(code, foreign)
        usage = {"prompt_tokens_details": {"cached_tokens": int(shared * request.tokens)}}
        if not isinstance(reply, str):
            return reply
        return completion(reply, request.tokens, usage={} if self.cache == "unreported" else usage)
