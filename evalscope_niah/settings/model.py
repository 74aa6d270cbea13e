"""Every `extra_params` key: its default, limits and description."""

import codecs
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from evalscope_niah.settings import values

MAX_TOKENS = 16 * 1024**2
MAX_CELLS = 1_000_000
TASK_SETTINGS = ("needles", "retrieval_question", "answers")
"""Kept at the top level, as in EvalScope's built-in, though they are one task's arguments."""
AUTO = {
    "task": ["multi_key", "latent", "variable_tracking"],
    "shared_haystack": True,
    "search": "settle",
    "threshold_mode": "relative",
    "max_minutes": 60,
}
AUDIT = {"task": "multi_key", "logprobs": True}
_LENGTHS_BY_HAND = {"context_lengths", "context_lengths_num_intervals", "context_lengths_scale"}


def _within_limit(length: int) -> int:
    if length > MAX_TOKENS:
        raise ValueError(f"should be at most {MAX_TOKENS:,} tokens")
    return length


NotAFlag = BeforeValidator(values.not_a_flag)
# Whether a length is long enough depends on the task, which is asked once these are valid.
TokenCount = Annotated[int, BeforeValidator(values.token_count), AfterValidator(_within_limit)]
Depth = Annotated[float, Field(ge=0, le=100), BeforeValidator(values.percent)]
PointCount = Annotated[int, Field(ge=1, le=MAX_CELLS), NotAFlag]
Dollars = Annotated[float, Field(ge=0), NotAFlag]
TextValue = Annotated[str, BeforeValidator(values.text)]
Texts = Annotated[list[TextValue], Field(min_length=1), BeforeValidator(values.text_list)]
Location = Annotated[TextValue, BeforeValidator(values.path_as_text)]
Keyword = BeforeValidator(values.keyword)
PerSubset = BeforeValidator(values.per_subset)
Share = Annotated[float, Field(gt=0, le=1), BeforeValidator(values.share)]
Listed = BeforeValidator(values.as_list)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    auto: bool = Field(
        False,
        description="A settled verdict up to the server's window. It only sets defaults: three tasks, "
        "`shared_haystack`, `search: settle`, a relative threshold, `max_minutes: 60` and the lengths.",
    )
    audit: bool = Field(False, description="Ask each cell under five conditions, as `evalscope-niah audit` does.")
    concurrency: Annotated[int, Field(ge=2, le=256), NotAFlag] = Field(
        4, description="For an audit: how many requests go at once."
    )
    task: Annotated[list[TextValue], Field(min_length=1), Listed] = Field(
        ["needle"], description="A task or suite name, `module:Class`, or a list of these."
    )
    task_args: dict[str, Any] = Field(
        {}, description="The task's arguments. With several tasks, a mapping from each name to its arguments."
    )
    retrieval_question: Annotated[dict[str, TextValue], PerSubset] = Field(
        {}, description="The `needle` task's question, or a mapping from subset to question."
    )
    needles: Annotated[dict[str, Texts], PerSubset] = Field(
        {}, description="One needle or a list, or a mapping from subset to these. Each subset has a native default."
    )
    answers: Annotated[dict[str, Annotated[list[Texts], BeforeValidator(values.text_list)]], PerSubset] = Field(
        {}, description="Per needle, the text or list of alternatives that counts as finding it. Derived if absent."
    )

    context_lengths_min: TokenCount = Field(1000, description="The shortest length, in tokens of the whole request.")
    context_lengths_max: TokenCount = Field(32000, description="The longest length.")
    context_lengths_num_intervals: PointCount = Field(10, description="How many lengths.")
    context_lengths_scale: Annotated[Literal["linear", "log", "sigmoid"], Keyword] = Field(
        "linear", description="The spacing of lengths: `linear`, `log` or `sigmoid`."
    )
    context_lengths: Annotated[list[TokenCount], Field(min_length=1), BeforeValidator(values.as_length_list)] | None = (
        Field(None, description="Lengths in place of the range. `32k` is 32,000 and `32Ki` is 32,768.")
    )
    document_depth_percent_min: Depth = Field(0, description="The least depth, from 0 to 100.")
    document_depth_percent_max: Depth = Field(100, description="The greatest depth.")
    document_depth_percent_intervals: PointCount = Field(10, description="How many depths.")
    document_depth_percent_scale: Annotated[Literal["linear", "sigmoid"], Keyword] = Field(
        "linear", description="The spacing of depths: `linear` or `sigmoid`."
    )
    document_depth_percents: Annotated[list[Depth], Field(min_length=1), Listed] | None = Field(
        None, description="Depths in place of the range."
    )
    seeds: Annotated[list[Annotated[int, Field(ge=0), NotAFlag]], Field(min_length=1), Listed] = Field(
        [0], description="One cell per seed. A seed picks where the haystack starts, and every generated value."
    )
    reserve_tokens: Annotated[TokenCount, Field(ge=0)] = Field(
        0, description="Taken off every prompt. At 0, room for the reply is left only where the window needs it."
    )

    haystack: Annotated[dict[str, Location], PerSubset] = Field(
        {},
        description="`hub`, `generated`, `noise`, a file, folder or glob, or a mapping from subset to these. "
        "`auto` is `local_path`, else the hub corpus, else `generated`.",
    )
    haystack_encoding: Annotated[dict[str, TextValue], PerSubset] = Field(
        {}, description="The encoding of the haystack's files, or a mapping from subset to it. Detected if absent."
    )
    shuffle_sentences: bool = Field(False, description="Shuffle the haystack's sentences, by the seed.")
    distractors: Annotated[dict[str, Texts], PerSubset] = Field(
        {}, description="Decoy sentences that go in at seeded depths, or a mapping from subset to these."
    )
    shared_haystack: bool = Field(
        False, description="Ask all depths of a length and seed over one haystack, which a prefix cache then holds."
    )
    unique_prompts: bool = Field(
        False, description="Put a tag before every haystack, so that a prefix cache cannot serve it from another."
    )

    tokenizer_path: Location = Field(
        "auto",
        description="A folder, a `tokenizer.json`, a ModelScope or Hugging Face id, or `estimate`. "
        "`auto` is the model's own, else `Qwen/Qwen3-0.6B`, else `estimate`.",
    )
    trust_remote_code: bool = Field(False, description="Let a tokenizer run the Python code that it ships with.")
    calibrate: bool | None = Field(
        None,
        description="Size prompts in the server's tokens. If absent, that is done where `auto` finds no tokenizer of "
        "the model's own.",
    )
    accept_finish_reasons: Annotated[list[TextValue], Listed] = Field(
        [], description="Further finish reasons that mean a complete reply. `none` stands for a reply that has none."
    )
    thinking_tags: Annotated[list[TextValue], Field(min_length=2, max_length=2), Listed] | None = Field(
        None, description="The opening and the closing tag of the model's thinking, where they are not the usual ones."
    )

    scorer: Annotated[Literal["auto", "judge", "rule", "rule_then_judge", "semantic"], Keyword] = Field(
        "auto",
        description="`judge`, `rule`, `rule_then_judge` or `semantic`, for free-text answers. "
        "`auto` is the judge if one is configured.",
    )
    embedding_model: Location | None = Field(
        None, description="For `semantic`: a sentence-transformers model, or the model at `embedding_api_url`."
    )
    embedding_api_url: TextValue | None = Field(None, description="For `semantic`: an OpenAI-compatible base URL.")
    embedding_api_key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = Field(
        None, description="The name of the environment variable that holds that endpoint's key."
    )

    search: Annotated[Literal["grid", "bisect", "settle"], Keyword] = Field(
        "grid",
        description="`bisect` finds the effective length and skips the cells that cannot change it. "
        "`settle` asks every length, then adds seeds until the range spans at most two steps of the grid.",
    )
    threshold: Share = Field(0.85, description="The mean score that a length must reach.")
    threshold_mode: Annotated[Literal["absolute", "relative"], Keyword] = Field(
        "absolute", description="`relative` makes the threshold a share of the task's score with no haystack."
    )
    price_input: Dollars | None = Field(
        None, description="USD per million input tokens. One price holds at all lengths."
    )
    price_cached_input: Dollars | None = Field(
        None, description="USD per million input tokens that come from the cache. If absent, `price_input`."
    )
    price_cache_write: Dollars | None = Field(
        None, description="USD per million input tokens that are written to a cache. If absent, 1.25 `price_input`."
    )
    price_output: Dollars | None = Field(None, description="USD per million output tokens.")
    judge_price_input: Dollars | None = Field(
        None, description="USD per million of the judge's input tokens. If absent, the model's price."
    )
    judge_price_output: Dollars | None = Field(
        None, description="USD per million of the judge's output tokens. If absent, the model's price."
    )
    max_cost_usd: Dollars | None = Field(None, description="A cap on the cost of model and judge, resumes included.")
    max_input_tokens: Annotated[int, Field(ge=1), BeforeValidator(values.token_count)] | None = Field(
        None,
        description="A cap on the input tokens that do not come from the cache, resumes included. With neither this "
        "nor `max_cost_usd`, a search stops at 10,000,000 or sooner.",
    )
    max_minutes: Annotated[float, Field(gt=0), NotAFlag] | None = Field(
        None, description="No request starts after this long. A resume gets the time anew."
    )
    baseline: Location | None = Field(
        None, description="A run whose cells are sent in place of a grid. The run stops once it is surely worse."
    )
    max_drop: Share = Field(
        0.05, description="With `baseline`: the drop in the mean score that still counts as no worse."
    )
    max_drift: Annotated[float, Field(ge=0)] | None = Field(
        None, description="With `baseline`: a larger drift in log-probability is worse."
    )
    label: TextValue | None = Field(None, description="The run's name in a comparison.")
    logprobs: bool = Field(
        False, description="Keep each reply's token log-probabilities, so that `compare` shows drift."
    )
    show_score: bool = Field(False, description="Numbers in the heatmap's squares.")
    cell_metrics: bool = Field(False, description="One EvalScope metric per cell, as the built-in reports them.")

    @field_validator("seeds", mode="before")
    @classmethod
    def _no_range(cls, seeds: Any) -> Any:
        if isinstance(seeds, str) and re.fullmatch(r"\d+ *(-|\.\.) *\d+", seeds):
            raise ValueError('should be a list, such as [0, 1, 2] or "0,1,2"')
        return seeds

    @field_validator("haystack_encoding")
    @classmethod
    def _known_encodings(cls, encodings: dict[str, str]) -> dict[str, str]:
        for name in encodings.values():
            try:
                codecs.lookup(name)
            except LookupError:
                raise ValueError("should be an encoding such as utf-8, gb18030, big5 or cp1252") from None
        return encodings

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        ranges = {"context_lengths": self.context_lengths, "document_depth_percent": self.document_depth_percents}
        for name, listed in ranges.items():
            low, high = getattr(self, f"{name}_min"), getattr(self, f"{name}_max")
            if listed is None and low > high:
                raise ValueError(f"{name}_min: {low:.10g} should be at most {name}_max, which is {high:.10g}")
        for name in ("max_cost_usd", "price_cached_input"):
            if getattr(self, name) is not None and self.price_input is None:
                raise ValueError(f"{name}: {getattr(self, name)} needs price_input, in USD per million tokens")
        if self.max_cost_usd is not None and self.price_output is None:  # Or replies would count as free.
            raise ValueError(f"max_cost_usd: {self.max_cost_usd} needs price_output too, in USD per million tokens")
        if self.audit and (self.auto or self.shared_haystack or self.search != "grid"):
            raise ValueError("audit: it chooses its own cells, so leave out auto, search and shared_haystack")
        if self.search == "settle" and self.threshold == 1:
            raise ValueError("threshold: no number of cells proves a mean of 1, so search: settle needs a lower one")
        return self

    @property
    def lengths_from_window(self) -> bool:
        return (self.auto or self.audit) and not self.model_fields_set & _LENGTHS_BY_HAND

    @property
    def depths_chosen(self) -> bool:
        return any(name.startswith("document_depth") for name in self.model_fields_set)

    def for_display(self) -> dict[str, Any]:
        """As JSON, with a value that holds for both subsets written once."""
        shown = self.model_dump(mode="json")
        for name, value in shown.items():
            if PerSubset in type(self).model_fields[name].metadata:
                same = len(value) == 2 and value["english"] == value["chinese"]
                shown[name] = value["english"] if same else value or None
        shown["haystack"] = shown["haystack"] or "auto"
        shown["task"] = self.task[0] if len(self.task) == 1 else self.task
        return shown
