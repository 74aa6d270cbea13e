# MODEL=... API_URL=http://localhost:8000/v1 evalscope-niah run examples/served_model.yaml
# The key comes from EVALSCOPE_API_KEY or OPENAI_API_KEY, in the environment or a .env file.
model: ${MODEL}
api_url: ${API_URL}
eval_batch_size: 16
generation_config:
  max_tokens: 256
  temperature: 0
datasets: [needle_haystack]
dataset_args:
  needle_haystack:
    subset_list: [english]
    extra_params:
      task: multi_key
      haystack: generated
      context_lengths: [4Ki, 8Ki, 16Ki, 32Ki]
      seeds: [0, 1, 2]
      reserve_tokens: 256
