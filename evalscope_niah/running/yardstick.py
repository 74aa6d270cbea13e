"""Whose tokens a run's lengths are in: the tokenizer's, or the server's, by its counting routes or by calibration."""

from dataclasses import dataclass, field
from functools import partial

from evalscope_niah.core.errors import InputError
from evalscope_niah.core.messages import Count, Request
from evalscope_niah.core.rows import RunInfo, Sizing
from evalscope_niah.planning.plan import Plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.running.asker import Asker
from evalscope_niah.running.calibration import Calibration, calibrate
from evalscope_niah.server.counting import find_counter
from evalscope_niah.server.failures import Failure
from evalscope_niah.server.probes import Prober

_LABELS = {"tokenizer": "{}", "server": "the server's own count", "calibration": "{}, calibrated to the server"}


@dataclass(frozen=True)
class Yardstick:
    sizing: Sizing | None
    """None until a prompt is to be sent."""
    calibration: Calibration = field(default_factory=lambda: Calibration({}))
    counter: Count | None = None

    @classmethod
    def stored(cls, info: RunInfo) -> "Yardstick":
        """Release 0.1 did not record its sizing, and used the tokenizer unless it calibrated."""
        unrecorded: Sizing | None = "calibration" if info.calibration else None
        if info.identity and not info.plugin_version and not info.identity.get("calibrate"):
            unrecorded = "tokenizer"
        return cls(info.sizing or unrecorded, Calibration(dict(info.calibration)))

    def label(self, plan: Plan) -> str:
        return _LABELS[self.sizing or "tokenizer"].format(plan.builder.tokenizer.name)

    def announce(self, plan: Plan) -> None:
        if self.sizing == "tokenizer" and plan.stand_in:
            plan.notices.add(plan.stand_in)
        elif self.sizing == "calibration" and not plan.settings.calibrate:
            plan.notices.warn(
                "calibrated",
                "The model's tokenizer is not at hand, so lengths are calibrated to the server's counts, to about 2%. "
                "Set tokenizer_path for exact ones.",
                substitution="lengths calibrated to the server",
            )


def choose_yardstick(plan: Plan, asker: Asker, earlier: Yardstick) -> Yardstick:
    """A resumed run keeps its own, so that one length never has prompts of two sizes."""
    if earlier.sizing in ("tokenizer", "calibration"):
        return earlier
    if earlier.sizing is None and not plan.sized_by_server:
        return Yardstick("tokenizer")
    try:
        if counter := _counter(plan, asker):
            return Yardstick("server", counter=counter)
        if earlier.sizing:
            asker.probe(asker.endpoint.one_line, 50)  # A server that is down is the likelier cause.
            raise InputError("use_cache: the run's lengths are in the server's own count, which it no longer gives.")
        prober = Prober(partial(count_request, plan.builder.tokenizer), asker.probe)
        return Yardstick("calibration", Calibration(calibrate(plan, prober, asker.server.window)))
    except Failure as failure:
        if not asker.endpoint.has_answered:
            raise
        if plan.settings.calibrate or earlier.sizing:
            raise InputError(f"calibrate: a probe request failed: {failure}") from None
        plan.notices.warn("not_calibrated", f"Lengths could not be calibrated to the server. {failure}")
        return Yardstick("tokenizer")


def _counter(plan: Plan, asker: Asker) -> Count | None:
    """A hosted service that says nothing of itself is not sent requests for routes that it may bill or log."""
    if not (asker.endpoint.transport.url and (asker.server.window or asker.server.kind)) or asker.server.kind in (
        "Ollama",
        "LiteLLM",
    ):
        return None

    def reported(request: Request) -> int | None:
        return asker.probe(request, count_request(plan.builder.tokenizer, request)).usage.input_tokens

    variables = plan.job.generation.get("chat_template_kwargs")
    fields = {"model": plan.job.model} | ({"chat_template_kwargs": variables} if variables else {})
    return find_counter(asker.endpoint, fields, reported)
