import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalscope_niah.core.errors import InputError
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.settings import axes
from evalscope_niah.settings.model import Settings
from evalscope_niah.settings.validation import read_settings
from evalscope_niah.sources import hubs

OFFLINE = {"haystack": "generated", "tokenizer_path": "estimate"}


def plan(extra_params, limit=None, **dataset_args):
    return make_plan(Job("m", "m", {"extra_params": extra_params, **dataset_args}, limit=limit))


@pytest.mark.parametrize(
    ("extra_params", "dataset_args", "message"),
    [
        ({"context_lengths": [20]}, {}, r"context_lengths: 20 .*least that fits is (about )?\d+"),
        ({"context_lengths_min": -5}, {}, r"context_lengths_min: -5 .*least that fits is (about )?\d+"),
        ({"context_lengths": [1000], "reserve_tokens": 1000}, {}, "reserve_tokens"),
        ({"context_lengths": ["17m"]}, {}, "context_lengths: '17m' should be at most 16,777,216"),
        ({"context_lengths": ["lots"]}, {}, "context_lengths: 'lots' should be a number of tokens"),
        ({"context_lengths": ["32.000"]}, {}, "ambiguous"),
        ({"context_lengths_max": 1000.5}, {}, "whole number"),
        ({"context_lengths_max": True}, {}, "context_lengths_max: True"),
        ({"document_depth_percent_max": 150}, {}, "document_depth_percent_max: 150 should be from 0 to 100"),
        ({"document_depth_percents": [float("nan")]}, {}, "document_depth_percents: nan"),
        ({"context_lengths_num_intervals": 0}, {}, "context_lengths_num_intervals: 0 .* 1"),
        ({"context_lengths_min": 64000}, {}, "context_lengths_min: 64000 .*context_lengths_max.*32000"),
        ({"needles": []}, {}, r"needles: \[\] should hold at least one"),
        ({"needles": ["  "]}, {}, "needles: .* blank"),
        ({"needles": {"englsh": "x"}}, {}, "Did you mean 'english'"),
        ({"needle": "x"}, {}, "'needle' is not a known setting. Did you mean 'needles'"),
        ({"scorer": "judge"}, {}, "needs a judge"),
        ({"search": "binary"}, {}, "search: 'binary' should be 'grid', 'bisect' or 'settle'"),
        ({"threshold": 85}, {}, "threshold: 85 should be above 0 and at most 1"),
        ({"max_cost_usd": 5}, {}, "needs price_input"),
        ({"max_cost_usd": 5, "price_input": 1}, {}, "needs price_output"),
        ({"task": "multikey"}, {}, "Did you mean 'multi_key'"),
        ({"task": ["uuid", "absent"], "task_args": {"hops": 3}}, {}, "'hops' is none of the tasks"),
        ({"task": "uuid", "needles": "x"}, {}, "needles is for the needle task"),
        ({"seeds": "0-4"}, {}, "seeds: '0-4' should be a list"),
        ({"seeds": list(range(6000))}, {}, "1,200,000 cells"),
        ({"haystack": "no/such/corpus.txt"}, {}, "haystack: .*corpus.txt' does not exist"),
        ({"tokenizer_path": "./no/such/folder"}, {}, "tokenizer_path: './no/such/folder' does not exist"),
        ({"tokenizer_path": str(Path(__file__).parent)}, {}, "tokenizer_path: .*holds no tokenizer"),
        ({}, {"local_path": "no/such/folder"}, "local_path: .*does not exist"),
        ({}, {"subset_list": ["chines"]}, "subset_list: 'chines' .*Did you mean 'chinese'"),
        ({}, {"prompt_template": "{question}"}, "prompt_template: '{question}' should hold {context}"),
    ],
)
def test_wrong_settings_are_refused_by_name_before_any_download(extra_params, dataset_args, message, monkeypatch):
    monkeypatch.setattr(hubs, "download", lambda *_: pytest.fail("a download was started"))
    with pytest.raises(InputError, match=message):
        plan(extra_params, **dataset_args)


def test_the_least_length_that_is_named_does_fit():
    with pytest.raises(InputError) as refusal:
        plan({**OFFLINE, "context_lengths": [20]})
    least = int(re.search(r"least that fits is (\d+)", str(refusal.value))[1])
    made = plan({**OFFLINE, "context_lengths": [least]})
    assert all(least - 16 <= made.builder.build(cell, made.problem(cell), least).tokens <= least for cell in made.cells)
    with pytest.raises(InputError):
        plan({**OFFLINE, "context_lengths": [least - 1]})


@pytest.mark.parametrize(
    ("typed", "lengths"),
    [
        (["32k", "32,000", 32000.0, "32000", " 32K ", "３２ｋ"], [32000]),
        (["32Ki", "1.5k", "1M"], [1500, 32768, 1_000_000]),
        ("4k,16k, 64k", [4000, 16000, 64000]),
        ("128,000", [128000]),
        ("16,384", [16384]),
        ("262,144", [262144]),
        ("196,608", [196608]),
        ("500,750", [500, 750]),
        ("4,000, 8,000", [4000, 8000]),
        (8000, [8000]),
    ],
)
def test_lengths_as_people_type_them(typed, lengths):
    assert axes.lengths(read_settings({"context_lengths": typed})) == lengths


def test_other_values_as_people_type_them():
    typed = {"show_score": "true", "needles": "One, two.", "threshold": "90%", "search": "Bisect", "answers": 7421}
    settings = read_settings({**typed, "document_depth_percents": "0, 50%, 50.0", "haystack": {"English": "noise"}})
    assert (settings.show_score, settings.threshold, settings.search) == (True, 0.9, "bisect")
    assert settings.needles == {"english": ["One, two."], "chinese": ["One, two."]}
    assert settings.answers["english"] == [["7421"]]
    assert settings.haystack == {"english": "noise"}
    assert axes.depths(settings) == [0, 50]


def test_grid_points():
    assert axes.lengths(Settings()) == [1000, 4444, 7889, 11333, 14778, 18222, 21667, 25111, 28556, 32000]
    assert axes.depths(Settings()) == [0, 11, 22, 33, 44, 56, 67, 78, 89, 100]
    sigmoid = Settings(document_depth_percent_intervals=5, document_depth_percent_scale="sigmoid")
    assert axes.depths(sigmoid) == [0, 14.915, 50, 85.085, 100]
    doubling = Settings(context_lengths_num_intervals=6, context_lengths_scale="log")
    assert axes.lengths(doubling) == [1000, 2000, 4000, 8000, 16000, 32000]
    assert axes.lengths(Settings(context_lengths_max=1000)) == [1000]


_scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
_values = _scalars | st.lists(_scalars, max_size=3) | st.dictionaries(st.sampled_from(["english", "x"]), _scalars)


@given(st.dictionaries(st.sampled_from(list(Settings.model_fields)), _values, min_size=1, max_size=2))
def test_any_value_is_accepted_or_refused_by_name(given_values):
    try:
        settings = read_settings(given_values)
    except InputError as error:
        assert any(name in str(error) for name in given_values)  # noqa: PT017
    else:
        assert read_settings(settings.for_display()).for_display() == settings.for_display()


@given(limit=st.integers(1, 130), seeds=st.integers(1, 4), depths=st.integers(1, 10))
def test_a_limit_gives_that_many_cells_spread_over_the_grid(limit, seeds, depths):
    extra = {**OFFLINE, "seeds": list(range(seeds)), "document_depth_percent_intervals": depths, "task": "uuid"}
    cells = plan(extra, limit, subset_list="english").cells
    assert len(set(cells)) == len(cells) == min(limit, 10 * depths * seeds)
    per_length = Counter(cell.context_length for cell in cells)
    assert len(per_length) == min(10, limit)
    assert max(per_length.values()) - min(per_length.values()) <= 1
    assert limit == 1 or {1000, 32000} <= set(per_length)
    assert len({cell.depth_percent for cell in cells}) >= min(limit, depths) * 0.6


def test_the_docs_list_every_setting_with_its_description():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    for name, default in Settings().for_display().items():
        shown = "none" if default is None else f"`{json.dumps(default).strip(chr(34))}`"
        assert f"| `{name}` | {shown} | {Settings.model_fields[name].description} |" in page


@pytest.mark.parametrize(
    ("extra_params", "warning"),
    [
        ({"document_depth_percents": [0, 0.5, 1]}, "Depths are percents"),
        ({"context_lengths": [1000], "context_lengths_max": 5000}, "context_lengths_max has no effect"),
        ({"needles": "The code is 7421.", "retrieval_question": "Code?", "answers": "9999"}, "none of its answers"),
        ({"haystack": __file__}, "chinese subset's haystack does not look Chinese"),
    ],
)
def test_doubtful_settings_get_a_warning(extra_params, warning):
    assert any(warning in notice.text for notice in plan({**OFFLINE, **extra_params}).notices)
    assert not any(warning in notice.text for notice in plan(OFFLINE).notices)
