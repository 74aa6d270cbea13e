"""Three needles from 1k to 32k, in the older spelling that EvalScope's own guide uses and the plugin still accepts.

MODEL=qwen-plus API_URL=https://... API_KEY=... JUDGE_MODEL=qwen-max python examples/three_needles.py
"""

import os

from evalscope import TaskConfig, run_task

service = {"api_url": os.environ["API_URL"], "api_key": os.environ.get("API_KEY", "EMPTY")}
needles = [
    f" {ingredient} one of the secret ingredients needed to build the perfect pizza. "
    for ingredient in ("Figs are", "Prosciutto is", "Goat cheese is")
]

run_task(
    TaskConfig(
        model=os.environ["MODEL"],
        **service,
        eval_type="service",
        eval_batch_size=10,
        generation_config={"max_tokens": 512},
        judge_worker_num=5,
        judge_model_args={"model_id": os.environ["JUDGE_MODEL"], **service},
        datasets=["needle_haystack"],
        dataset_args={
            "needle_haystack": {
                "subset_list": ["chinese", "english"],
                "extra_params": {
                    "retrieval_question": "What is the secret ingredient needed to build the perfect pizza?",
                    "needles": needles,
                    "tokenizer_path": os.environ.get("TOKENIZER", "auto"),
                    "show_score": True,
                },
            }
        },
    )
)
