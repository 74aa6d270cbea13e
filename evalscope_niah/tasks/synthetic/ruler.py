"""RULER's synthetic configurations, with our wording, values and scoring."""

from evalscope_niah.tasks.synthetic.base import with_defaults
from evalscope_niah.tasks.synthetic.key_value import KeyValueArgs, KeyValueTask
from evalscope_niah.tasks.synthetic.variable_tracking import VariableTrackingArgs, VariableTrackingTask
from evalscope_niah.tasks.synthetic.word_counts import (
    CommonWordsArgs,
    CommonWordsTask,
    FrequentWordsArgs,
    FrequentWordsTask,
)

_Needles = with_defaults(KeyValueArgs, decoys=0, look_alike=False)


class Single1(KeyValueTask):
    """One number in repeated noise."""

    name = "ruler_single_1"
    haystack = "noise"
    Args = _Needles


class Single2(KeyValueTask):
    """One number in prose."""

    name = "ruler_single_2"
    Args = _Needles


class Single3(KeyValueTask):
    """One UUID in prose."""

    name = "ruler_single_3"
    Args = with_defaults(_Needles, value_type="uuid")


class MultiKey1(KeyValueTask):
    """One of 4 keys in prose."""

    name = "ruler_multikey_1"
    Args = with_defaults(_Needles, decoys=3)


class MultiKey2(KeyValueTask):
    """One key in a haystack of other keys."""

    name = "ruler_multikey_2"
    Args = with_defaults(_Needles, decoy_haystack=True)


class MultiKey3(KeyValueTask):
    """One key in a haystack of other keys, where keys and codes are UUIDs."""

    name = "ruler_multikey_3"
    Args = with_defaults(_Needles, decoy_haystack=True, key_type="uuid", value_type="uuid")


class MultiValue(KeyValueTask):
    """All 4 codes of one key, with no decoys."""

    name = "ruler_multivalue"
    Args = with_defaults(_Needles, values=4)


class MultiQuery(KeyValueTask):
    """The codes of 4 keys, with no decoys."""

    name = "ruler_multiquery"
    Args = with_defaults(_Needles, queries=4)


class VariableTracking(VariableTrackingTask):
    """One chain of 4 hops in repeated noise."""

    name = "ruler_vt"
    haystack = "noise"
    Args = with_defaults(VariableTrackingArgs, decoy_chains=0)


class CommonWords(CommonWordsTask):
    """The 10 common words of a list."""

    name = "ruler_cwe"
    Args = with_defaults(CommonWordsArgs, count=10)


class FrequentWords(FrequentWordsTask):
    """The 3 most frequent made-up words, at a Zipf exponent of 2."""

    name = "ruler_fwe"
    Args = with_defaults(FrequentWordsArgs, alpha=2.0, dots=True)
