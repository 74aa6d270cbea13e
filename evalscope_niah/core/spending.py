"""Tokens that were used, and what they cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from evalscope_niah.core.models import StoredModel, optional

Party = Literal["model", "judge"]
_OF_THE_CACHE = ("cached_tokens", "cached_by_timing", "cache_write_tokens")
_WRITE_PREMIUM = 1.25
"""What Anthropic, OpenAI and DashScope take for a token that is written to the cache, against a plain one."""


class Usage(StoredModel):
    """Tokens as the server reported them. Null where it did not."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    """All that are billed, which includes the reasoning."""
    cached_tokens: int | None = None
    """The input tokens that came from a prefix cache."""
    cached_by_timing: int | None = optional()
    """The cached tokens that only the timings show. No service takes less for them."""
    cache_write_tokens: int | None = optional()
    """The input tokens that a service wrote to its cache, at a higher price."""

    @property
    def reported_hits(self) -> int:
        return (self.cached_tokens or 0) - (self.cached_by_timing or 0)

    @property
    def fresh_tokens(self) -> int:
        return max(0, (self.input_tokens or 0) - (self.cached_tokens or 0))

    @property
    def is_cache_hit(self) -> bool:
        """Whether more was cached than a system prompt, which nearly every request finds in the cache."""
        return (self.cached_tokens or 0) > 0.2 * (self.input_tokens or 0)

    @classmethod
    def total(cls, usages: Sequence["Usage"]) -> "Usage":
        """A count of the cache stays null if none of the usages has it."""
        totals = {}
        for name in cls.model_fields:
            counts = [count for usage in usages if (count := getattr(usage, name)) is not None]
            if counts or name not in _OF_THE_CACHE:
                totals[name] = sum(counts)
        return cls(**totals)

    def plus(self, other: "Usage") -> "Usage":
        return self.total([self, other])

    def less(self, part: "Usage") -> "Usage":
        counts = {name: max(0, (getattr(self, name) or 0) - (getattr(part, name) or 0)) for name in Usage.model_fields}
        return Usage(**{name: count for name, count in counts.items() if count or name not in _OF_THE_CACHE})


class Account(StoredModel):
    """Every request that went to the model, or to the judge: cells, probes and attempts that failed."""

    reported: Usage = Field(default_factory=Usage)
    unreported: Usage = Field(default_factory=Usage)
    """Our own count where the server gave none, and the worst case of requests that were out when a run stopped."""

    def plus(self, other: "Account") -> "Account":
        return Account(reported=self.reported.plus(other.reported), unreported=self.unreported.plus(other.unreported))

    def less(self, part: "Account") -> "Account":
        return Account(reported=self.reported.less(part.reported), unreported=self.unreported.less(part.unreported))

    @property
    def usage(self) -> Usage:
        return self.reported.plus(self.unreported)


class Spent(StoredModel):
    """A run's totals, resumes included."""

    model: Account = Field(default_factory=Account)
    judge: Account = Field(default_factory=Account)

    def plus(self, other: "Spent") -> "Spent":
        return Spent(model=self.model.plus(other.model), judge=self.judge.plus(other.judge))

    def less(self, part: "Spent") -> "Spent":
        return Spent(model=self.model.less(part.model), judge=self.judge.less(part.judge))

    @property
    def fresh_tokens(self) -> int:
        return self.model.usage.fresh_tokens + self.judge.usage.fresh_tokens

    def cost(self, settings: Mapping[str, Any]) -> float | None:
        """The cost in USD, or None if the settings have no prices."""
        costs = [Prices.of(settings).cost_of(self.model.usage), Prices.of(settings, "judge").cost_of(self.judge.usage)]
        return None if costs == [None, None] else sum(cost or 0.0 for cost in costs)


@dataclass(frozen=True)
class Prices:
    """In USD per million tokens."""

    input: float | None = None
    output: float | None = None
    cached: float | None = None
    cache_write: float | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any], party: Party = "model") -> "Prices":
        """Reads them from the settings. A judge has the model's prices, unless it has its own."""
        prices = cls(*(settings.get(f"price_{name}") for name in ("input", "output", "cached_input", "cache_write")))
        if party == "judge" and settings.get("judge_price_input") is not None:
            prices = replace(prices, input=settings["judge_price_input"], cached=None, cache_write=None)
        if party == "judge" and settings.get("judge_price_output") is not None:
            prices = replace(prices, output=settings["judge_price_output"])
        return prices

    def cost(self, input_tokens: float, output_tokens: float, cached: float = 0, written: float = 0) -> float | None:
        """The tokens that were `cached`, or `written` to the cache, are among the input tokens."""
        if self.input is None and self.output is None:
            return None
        plain = self.input or 0
        saved = 0 if self.cached is None else min(cached, input_tokens) * (plain - self.cached)
        premium = written * ((_WRITE_PREMIUM * plain if self.cache_write is None else self.cache_write) - plain)
        return round((input_tokens * plain - saved + premium + output_tokens * (self.output or 0)) / 1e6, 12)

    def cost_of(self, usage: Usage) -> float | None:
        written = usage.cache_write_tokens or 0
        return self.cost(usage.input_tokens or 0, usage.output_tokens or 0, usage.reported_hits, written)


def dollars(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 1 else f"${usd:.4f}"
