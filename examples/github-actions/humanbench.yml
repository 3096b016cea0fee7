# Gates a candidate model on a committed baseline, keeps the results and publishes the leaderboard.
# Copy it to .github/workflows/. docs/gating.md lists what to set first.
name: humanbench

on:
  workflow_dispatch:
    inputs:
      model:
        description: The candidate's name on the server
        required: true
        type: string

permissions:
  contents: read

env:
  # Put in the repository that you install from, and pin a commit: another one may have other prompts.
  HUMANBENCH_SOURCE: git+https://example.com/OWNER/pytest-humanbench.git@COMMIT
  BASELINE: baselines/release.json

jobs:
  gate:
    # For a model that runs on the job's own GPUs, use such a runner, install the vllm extra and
    # leave out --humanbench-url.
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "pytest-humanbench @ $HUMANBENCH_SOURCE"
      - name: Play the games and gate
        env:
          MODEL: ${{ inputs.model }}
          URL: ${{ vars.HUMANBENCH_URL }}
          HUMANBENCH_API_KEY: ${{ secrets.HUMANBENCH_API_KEY }}
        # The run's number is a fresh seed for each candidate, and stays the same when a job is run again.
        run: >-
          humanbench run -n auto
          --model="$MODEL" --humanbench-url="$URL"
          --humanbench-seed="$GITHUB_RUN_NUMBER"
          --humanbench-baseline="$BASELINE"
          --humanbench-out=reports --junitxml=reports/junit.xml
      - name: Keep the results and transcripts
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: humanbench-results-${{ github.run_attempt }}
          path: reports
      - name: Build the site
        # The run has written the step summary already.
        run: env -u GITHUB_STEP_SUMMARY humanbench report reports --out site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site

  # Only a candidate that passed, on the default branch.
  publish:
    needs: gate
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
