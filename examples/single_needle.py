"""One needle at 20 lengths from 1k to 128k, graded by a judge. About 26M input tokens.

MODEL=qwen-plus API_URL=https://... API_KEY=... JUDGE_MODEL=qwen-max python examples/single_needle.py
"""

import os

from evalscope import TaskConfig, run_task

service = {"api_url": os.environ["API_URL"], "api_key": os.environ.get("API_KEY", "EMPTY")}

run_task(
    TaskConfig(
        model=os.environ["MODEL"],
        **service,
        eval_batch_size=10,
        generation_config={"max_tokens": 512},
        judge={"models": [{"model_id": os.environ["JUDGE_MODEL"], **service}]},
        datasets=["needle_haystack"],
        dataset_args={
            "needle_haystack": {
                # No needles are given, so each subset gets its own in its own language.
                "extra_params": {
                    "context_lengths_min": "1k",
                    "context_lengths_max": "128k",
                    "context_lengths_num_intervals": 20,
                    "tokenizer_path": os.environ.get("TOKENIZER", "auto"),
                    "show_score": True,
                }
            }
        },
    )
)
