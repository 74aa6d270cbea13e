# A GitHub Actions job that fails when a served model is worse than a build that you trust.
#
# 1. Run the trusted build once, as with `evalscope-niah run examples/served_model.yaml`, and commit its cells file as
#    baseline/needle_haystack_cells.jsonl. The job takes the test from that file.
# 2. Set the variables MODEL_NAME, MODEL_API_URL and NIAH_PACKAGE (a wheel or a git URL of evalscope-niah),
#    and the secret MODEL_API_KEY.
# 3. Copy this file to .github/workflows/.
#
# For fixed minimums too, add a step: evalscope-niah check outputs --min-score 0.9 --min-effective-length 32k
name: long-context gate
on: [pull_request, workflow_dispatch]
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      NIAH_PACKAGE: ${{ vars.NIAH_PACKAGE }}
      MODEL: ${{ vars.MODEL_NAME }}
      API_URL: ${{ vars.MODEL_API_URL }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$NIAH_PACKAGE"

      # It sends the baseline's cells, stops early once it is surely worse, and fails unless it is no worse or better.
      - name: Against the baseline
        env:
          EVALSCOPE_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: >
          evalscope-niah run --model "$MODEL" --api-url "$API_URL"
          --baseline baseline --work-dir outputs --junit gate.xml

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: long-context-report
          path: |
            outputs/*/reports
            gate.xml
