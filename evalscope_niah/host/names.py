NAME = "needle_haystack"
BUILT_IN_NAME = "needle_haystack_builtin"
SIMULATED_EVAL_TYPE = "niah_simulated"
