"""The built-in tasks and suites. Classes are named as text, so that each is imported only when it is used."""

_SYNTHETIC = "evalscope_niah.tasks.synthetic"

_CORE = {
    "needle": "evalscope_niah.tasks.needle:NeedleTask",
    "uuid": f"{_SYNTHETIC}.key_value:UuidTask",
    "multi_key": f"{_SYNTHETIC}.key_value:MultiKeyTask",
    "multi_value": f"{_SYNTHETIC}.key_value:MultiValueTask",
    "multi_query": f"{_SYNTHETIC}.key_value:MultiQueryTask",
    "absent": f"{_SYNTHETIC}.absent:AbsentTask",
    "latent": f"{_SYNTHETIC}.latent:LatentTask",
    "uuid_chain": f"{_SYNTHETIC}.uuid_chain:UuidChainTask",
    "variable_tracking": f"{_SYNTHETIC}.variable_tracking:VariableTrackingTask",
    "first_above": f"{_SYNTHETIC}.number_list:FirstAboveTask",
    "sum_above": f"{_SYNTHETIC}.number_list:SumAboveTask",
    "common_words": f"{_SYNTHETIC}.word_counts:CommonWordsTask",
    "frequent_words": f"{_SYNTHETIC}.word_counts:FrequentWordsTask",
}

_RULER = {
    "ruler_single_1": f"{_SYNTHETIC}.ruler:Single1",
    "ruler_single_2": f"{_SYNTHETIC}.ruler:Single2",
    "ruler_single_3": f"{_SYNTHETIC}.ruler:Single3",
    "ruler_multikey_1": f"{_SYNTHETIC}.ruler:MultiKey1",
    "ruler_multikey_2": f"{_SYNTHETIC}.ruler:MultiKey2",
    "ruler_multikey_3": f"{_SYNTHETIC}.ruler:MultiKey3",
    "ruler_multivalue": f"{_SYNTHETIC}.ruler:MultiValue",
    "ruler_multiquery": f"{_SYNTHETIC}.ruler:MultiQuery",
    "ruler_vt": f"{_SYNTHETIC}.ruler:VariableTracking",
    "ruler_cwe": f"{_SYNTHETIC}.ruler:CommonWords",
    "ruler_fwe": f"{_SYNTHETIC}.ruler:FrequentWords",
}

_AGENTIC = {
    "nth_reply": "evalscope_niah.tasks.transcripts.nth_reply:NthReplyTask",
    "tool_call": "evalscope_niah.tasks.transcripts.tool_call:ToolCallTask",
    "copy_code": "evalscope_niah.tasks.code.task:CopyCodeTask",
    "state_tracking": f"{_SYNTHETIC}.state_tracking:StateTrackingTask",
}

_OWN_DATA = {
    "cases": "evalscope_niah.tasks.cases.task:CasesTask",
    "many_shot": "evalscope_niah.tasks.many_shot.task:ManyShotTask",
}

BUILT_IN: dict[str, str] = {**_CORE, **_RULER, **_AGENTIC, **_OWN_DATA}

SUITES: dict[str, tuple[str, ...]] = {
    "quick": ("multi_key", "latent", "variable_tracking", "sum_above"),
    "ruler": tuple(_RULER),
    "all": tuple(_CORE),
    "agentic": tuple(_AGENTIC),
}
