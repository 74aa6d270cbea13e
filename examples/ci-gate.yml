# A GitHub Actions job that gates a served model on its long-context scores.
#
# 1. Copy this file to .github/workflows/, and examples/served_model.yaml to the same path in your repository.
# 2. Set the variables MODEL_NAME, MODEL_API_URL and NIAH_PACKAGE (a wheel or a git URL of evalscope-niah),
#    and the secret MODEL_API_KEY.
# 3. Commit the cells file of a run that you trust as baseline/needle_haystack_cells.jsonl.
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

      - name: Measure
        env:
          EVALSCOPE_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: |
          evalscope-niah run examples/served_model.yaml --work-dir outputs

      - name: Gate
        run: |
          set -- --min-score 0.9 --min-effective-length 32k --junit gate.xml
          if [ -d baseline ]; then set -- "$@" --baseline baseline; fi
          evalscope-niah check outputs "$@"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: long-context-report
          path: |
            outputs/*/reports
            gate.xml
