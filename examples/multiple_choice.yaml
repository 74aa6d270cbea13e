# Multiple choice in MuSR's form. The choices are shuffled by the seed, and accuracy is broken down by domain.
# From the repository's root: evalscope-niah run examples/multiple_choice.yaml
model: your-model
api_url: http://127.0.0.1:8000/v1
datasets: [needle_haystack]
generation_config:
  max_tokens: 1024  # The model is asked to reason before it answers.
dataset_args:
  needle_haystack:
    extra_params:
      task: cases
      task_args:
        path: examples/data/puzzles.jsonl
        group_by: domain
      context_lengths: [1k, 4k, 16k]
      document_depth_percents: [0, 50, 100]
      seeds: [0, 1]
