# Many-shot classification. These 50 demonstrations fill only short prompts; longer ones need more data.
# From the repository's root: evalscope-niah run examples/many_shot.yaml
model: your-model
api_url: http://127.0.0.1:8000/v1
datasets: [needle_haystack]
generation_config:
  max_tokens: 32
dataset_args:
  needle_haystack:
    extra_params:
      task: many_shot
      task_args:
        train: examples/data/tickets_train.csv
        test: examples/data/tickets_test.csv
        queries: 10
        retrieval_load: true
      context_lengths: [200, 400, 600]
