"""The one account of what a run spends. Every request is entered here, on disk, before it goes out."""

import math
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from evalscope_niah.core.rows import Row
from evalscope_niah.core.spending import Account, Party, Spent, Usage

# Until the server has reported a count, it may well make more tokens of a prompt than we do.
UNKNOWN_RATIO = 1.4
# Of a shorter request, the chat template is too large a part to show a ratio.
_LEAST_TOKENS_FOR_A_RATIO = 200


class Stopped(Exception):
    """A request was not sent, since the run is at a cap or has ended. It says nothing about the server."""


class Size(NamedTuple):
    """A request as we know it before it is sent."""

    tokens: int
    """The prompt's, by our count."""
    max_tokens: int | None
    subset: str | None = None
    """Set for a cell, and not for a probe. Servers count each subset in their own way."""

    @classmethod
    def of(cls, row: Row) -> "Size":
        return cls(row.prompt_tokens or 0, row.max_tokens, row.subset)


class Amount(NamedTuple):
    """What a cap limits."""

    usd: float = 0.0
    fresh_tokens: int = 0

    @classmethod
    def total(cls, amounts: Iterable["Amount"]) -> "Amount":
        listed = list(amounts)
        return cls(sum(amount.usd for amount in listed), sum(amount.fresh_tokens for amount in listed))


@dataclass(frozen=True)
class Caps:
    usd: float | None = None
    fresh_tokens: int | None = None
    minutes: float | None = None


@dataclass(frozen=True)
class Elsewhere:
    """What the other runs of a sweep have used of the user's caps."""

    spent: Spent = field(default_factory=Spent)
    seconds: float = 0.0


@dataclass(eq=False)
class Entry:
    """A request that is out. It counts as its worst case unless its sender learns better."""

    party: Party
    account: Account

    @property
    def spent(self) -> Spent:
        return Spent(judge=self.account) if self.party == "judge" else Spent(model=self.account)


class Ledger:
    def __init__(
        self,
        settings: Mapping[str, Any],
        spent: Spent,
        path: Path | None = None,
        elsewhere: Elsewhere | None = None,
    ) -> None:
        """`settings` hold the prices and the user's caps, and `spent` is of the run's earlier attempts."""
        self.defaults = Caps()
        """The caps that hold for this run alone, where the user has set none."""
        self.first_ratios: dict[str | None, float] = {}
        """For each subset that the server may count at more than `UNKNOWN_RATIO`, until it has reported a count."""
        self.expects_cache_writes = False
        self.refusal = ""
        """The cap that last stood in the way, with its figures."""
        self.raised_cap: dict[str, float] = {}
        """That cap's setting, with twice the room. Empty for `max_minutes`, which each attempt gets anew."""
        self.has_refused = False
        """Whether a request was turned down, as against a cell that was only kept waiting."""
        self._caps = Caps(settings.get("max_cost_usd"), settings.get("max_input_tokens"), settings.get("max_minutes"))
        self._settings, self._path = settings, path
        self._elsewhere = elsewhere or Elsewhere()
        self._settled = spent
        self._out: list[Entry] = []
        self._started = time.monotonic() - self._elsewhere.seconds
        self._ratios: dict[tuple[Party, str | None], float] = {}
        self._longest_reply: dict[Party, int] = {}
        self._changed = threading.Condition()
        self._is_sealed = False

    @property
    def spent(self) -> Spent:
        """The run's totals, with the worst case of the requests that are out."""
        with self._changed:
            return reduce(Spent.plus, (entry.spent for entry in self._out), self._settled)

    @property
    def paid(self) -> Amount:
        """What the requests that have ended cost."""
        return self._amount(self._settled)

    @property
    def _seconds_left(self) -> float:
        return (self._caps.minutes or math.inf) * 60 - (time.monotonic() - self._started)

    @property
    def sends_one_first(self) -> bool:
        """Whether the next cell goes alone. The first does under a cap, as a server may bill more than we foresee."""
        is_capped = self._caps.usd is not None or self._caps.fresh_tokens is not None
        return is_capped and "model" not in self._longest_reply

    def worst_case(self, party: Party, size: Size) -> Amount:
        return self._amount(self._entry(party, size).spent)

    def has_room(self, amount: Amount) -> bool:
        """Whether the caps allow the amount beside what is paid. If not, `refusal` says why."""
        with self._changed:
            if passed := self._cap_passed(self._settled, amount):
                self.refusal, self.raised_cap = passed
            return not passed

    def has_time_to_wait(self, seconds: float) -> bool:
        """Whether the time cap allows a pause. If not, the run is at its cap: other requests would wait too."""
        if seconds < self._seconds_left:
            return True
        self.refusal = f"max_minutes, {self._caps.minutes:g}, as the next try was {seconds:g} s away"
        self.raised_cap = {}
        self.has_refused = True
        return False

    @contextmanager
    def entered(self, party: Party, size: Size) -> Iterator[Entry]:
        """Keeps one attempt at a request in the ledger. Raises `Stopped` if it might pass a cap."""
        with self._changed:
            # The requests that are out may turn out cheaper, and leave room.
            self._changed.wait_for(
                lambda: not (self._out and self._cap_passed(self.spent, self.worst_case(party, size)))
            )
            if self._is_sealed:
                raise Stopped("The run stopped before this was sent.")
            if not self.has_room(self.worst_case(party, size)):
                self.has_refused = True
                raise Stopped(f"The run is at its cap: {self.refusal}.")
            entry = self._entry(party, size)
            self._write(self.spent.plus(entry.spent))
            self._out.append(entry)
        try:
            yield entry
        finally:
            with self._changed:
                self._out.remove(entry)
                self._settled = self._settled.plus(entry.spent)
                self._changed.notify_all()
                with suppress(OSError):  # The last line then overstates, and the reply is not lost for it.
                    self._write(self.spent)

    def learn(self, party: Party, size: Size, usage: Usage) -> None:
        """Learns from a reply how the server counts, and whether it bills reasoning beyond `max_tokens`."""
        with self._changed:
            self.expects_cache_writes |= bool(usage.cache_write_tokens)
            if size.tokens >= _LEAST_TOKENS_FOR_A_RATIO:
                ratio = (usage.input_tokens or 0) / size.tokens
                self._ratios[party, size.subset] = max(ratio, self._ratios.get((party, size.subset), 1.0))
            if size.subset or party == "judge":
                self._longest_reply[party] = max(usage.output_tokens or 0, self._longest_reply.get(party, 0))

    def seal(self) -> None:
        """No request goes out after this, so the totals can only fall."""
        with self._changed:
            self._is_sealed = True

    def close(self) -> None:
        """Removes the ledger's file, once the cells file holds the totals."""
        with self._changed:
            path, self._path = self._path, None
        if path:
            path.unlink(missing_ok=True)

    def _entry(self, party: Party, size: Size) -> Entry:
        ratio = self._ratios.get((party, size.subset), self.first_ratios.get(size.subset, UNKNOWN_RATIO))
        reply, longest = size.max_tokens or 0, self._longest_reply.get(party, 0)
        if size.subset is None:  # Probes and verdicts are in either subset.
            ratio = max(ratio, UNKNOWN_RATIO)
        if longest > reply and (size.subset or party == "judge"):
            reply = round(1.5 * longest)
        prompt = math.ceil(size.tokens * ratio)
        written = prompt if self.expects_cache_writes else None
        worst = Usage(input_tokens=prompt, output_tokens=reply, cache_write_tokens=written)
        return Entry(party, Account(unreported=worst))

    def _amount(self, spent: Spent) -> Amount:
        return Amount(spent.cost(self._settings) or 0.0, spent.fresh_tokens)

    def _cap_passed(self, spent: Spent, more: Amount) -> tuple[str, dict[str, float]] | None:
        if self._seconds_left <= 0:
            return f"max_minutes, {self._caps.minutes:g}", {}
        for caps, counted, source in (
            (self._caps, spent.plus(self._elsewhere.spent), ""),
            (self.defaults, spent, " by default"),
        ):
            total, cached = Amount.total([self._amount(counted), more]), counted.model.usage.cached_tokens or 0
            after = f"after {counted.fresh_tokens:,} fresh and {cached:,} cached input tokens"
            if caps.usd is not None and total.usd > caps.usd:
                needs = f"as the next request needs up to ${more.usd:.2g}"
                return f"max_cost_usd, ${caps.usd:g}{source}, {needs}, {after}", {"max_cost_usd": _twice(total.usd)}
            if caps.fresh_tokens is not None and total.fresh_tokens > caps.fresh_tokens:
                raised = {"max_input_tokens": _twice(total.fresh_tokens)}
                return f"max_input_tokens, {caps.fresh_tokens:,}{source}, {after}", raised
        return None

    def _write(self, spent: Spent) -> None:
        """Appends the totals. A line starts with its line end, so that one which a kill cut short spoils no other."""
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(f"\n{spent.model_dump_json()}")


def _twice(amount: float) -> float:
    """Twice the amount, as a round figure."""
    return float(f"{2 * amount:.2g}")
