agent_config: null
analysis_report: false
api_key: '**********'
api_url: http://127.0.0.1:42243/v1
chat_template: null
collect_perf: true
dataset_args:
  needle_haystack:
    extra_params:
      auto: true
      context_lengths:
      - 500
      - 900
      document_depth_percents:
      - 0
      - 100
      haystack: generated
      task: uuid
      tokenizer_path: estimate
    subset_list:
    - english
dataset_dir: cache
dataset_hub: modelscope
datasets:
- needle_haystack
debug: false
dry_run: false
enable_progress_tracker: false
eval_backend: Native
eval_batch_size: 8
eval_config: null
eval_type: openai_api
evalscope_version: 1.14.1
evaluation_identity:
  benchmarks:
    needle_haystack:
      cache_source: null
      evaluation_version: v2.0
      fingerprint: sha256:ac490b214c0e1d64cf54d64d957f603872fdc6b04db1b45a1daa0d98581d2324
      review_pending: false
  schema_version: 1
generation_config:
  batch_size: 8
  max_tokens: 64
  retries: 2
  retry_interval: 0
ignore_errors: false
judge:
  aggregation: mean
  contract:
    prompt_template: null
    score_mapping: null
    score_type: pattern
    system_prompt: null
  min_valid_judges: 1
  models: []
  position_swap: auto
  repeats: 1
  strategy: auto
limit: null
model: simulated
model_args: {}
model_id: simulated
model_task: text_generation
no_timestamp: true
repeats: 1
rerun_review: false
resolved_benchmarks:
  needle_haystack:
    aggregation: mean
    dataset_hub: modelscope
    dataset_id: AI-ModelScope/Needle-in-a-Haystack-Corpus
    dataset_revision: null
    default_subset: default
    eval_split: test
    extra_params: {}
    few_shot_num: 0
    few_shot_prompt_template: null
    few_shot_random: false
    filters: null
    max_image_bytes: null
    metric_list:
    - accuracy
    name: needle_haystack
    primary_metric:
      aggregation: mean
      dimensions:
        scope: overall
      name: accuracy
    prompt_template: null
    query_template: null
    sandbox_config: {}
    shuffle: false
    shuffle_choices: false
    subset_list:
    - english
    system_prompt: null
    train_split: null
sandbox:
  default_config: {}
  enabled: false
  engine: docker
  manager_config: {}
  pool_size: null
sandbox_manager_config: {}
sandbox_type: docker
seed: null
stream: null
timeout: null
use_cache: null
use_sandbox: false
work_dir: auto
