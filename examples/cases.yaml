# Your own questions, each with its context buried in the haystack.
# From the repository's root: evalscope-niah run examples/cases.yaml
model: your-model
api_url: http://127.0.0.1:8000/v1
datasets: [needle_haystack]
generation_config:
  max_tokens: 128
dataset_args:
  needle_haystack:
    extra_params:
      task: cases
      task_args:
        path: examples/data/contracts.csv  # Or contracts_chinese.csv.
        # haystack: records                # Bury each context among the other records' contexts.
      context_lengths: [1k, 4k, 16k]
      document_depth_percents: [0, 50, 100]
