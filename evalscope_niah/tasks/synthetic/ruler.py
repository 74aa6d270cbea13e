"""RULER's synthetic configurations, with our wording, values and scoring."""

from typing import Any

from evalscope_niah.tasks.base import Task
from evalscope_niah.tasks.synthetic.base import with_defaults
from evalscope_niah.tasks.synthetic.chains import VariableTrackingTask
from evalscope_niah.tasks.synthetic.key_value import MultiKeyTask
from evalscope_niah.tasks.synthetic.word_counts import CommonWordsTask, FrequentWordsTask


def _preset(name: str, base: type[Task], description: str, haystack: str | None = None, **defaults: object) -> type:
    own = {"name": f"ruler_{name}", "haystack": haystack, "Args": with_defaults(base.Args, **defaults)}
    return type(f"ruler_{name}", (base,), {"__doc__": description, "__module__": __name__, **own})


def _keys(name: str, description: str, **defaults: Any) -> type:
    return _preset(name, MultiKeyTask, description, **{"decoys": 0, "look_alike": False, **defaults})


ruler_single_1 = _keys("single_1", "One number in repeated noise.", haystack="noise")
ruler_single_2 = _keys("single_2", "One number in prose.")
ruler_single_3 = _keys("single_3", "One UUID in prose.", value_type="uuid")
ruler_multikey_1 = _keys("multikey_1", "One of 4 keys in prose.", decoys=3)
ruler_multikey_2 = _keys("multikey_2", "One key in a haystack of other keys.", decoy_haystack=True)
ruler_multikey_3 = _keys(
    "multikey_3",
    "One key in a haystack of other keys, where keys and codes are UUIDs.",
    decoy_haystack=True,
    key_type="uuid",
    value_type="uuid",
)
ruler_multivalue = _keys("multivalue", "All 4 codes of one key, with no decoys.", values=4)
ruler_multiquery = _keys("multiquery", "The codes of 4 keys, with no decoys.", queries=4)
ruler_vt = _preset("vt", VariableTrackingTask, "One chain of 4 hops in repeated noise.", "noise", decoy_chains=0)
ruler_cwe = _preset("cwe", CommonWordsTask, "The 10 common words of a list.", count=10)
ruler_fwe = _preset(
    "fwe", FrequentWordsTask, "The 3 most frequent made-up words, at a Zipf exponent of 2.", alpha=2.0, dots=True
)
