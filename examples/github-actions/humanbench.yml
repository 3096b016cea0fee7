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
  # A folder of this workflow run's own, so that no other run is ever resumed.
  OUT: reports-${{ github.run_id }}

jobs:
  gate:
    # For a model that runs on the job's own GPUs, use such a runner, install the vllm extra and
    # leave out --humanbench-url.
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "pytest-humanbench @ $HUMANBENCH_SOURCE"
      # Running a job again goes on from its last attempt. Artifacts do not outlive an attempt; caches do.
      - uses: actions/cache/restore@v6
        with:
          path: ${{ env.OUT }}
          key: humanbench-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: humanbench-${{ github.run_id }}-
      - name: Play the games and gate
        # Under the job's limit, so that there is time left to keep what is done.
        timeout-minutes: 340
        env:
          MODEL: ${{ inputs.model }}
          URL: ${{ vars.HUMANBENCH_URL }}
          HUMANBENCH_API_KEY: ${{ secrets.HUMANBENCH_API_KEY }}
        # GitHub signals only this step's shell, so the command takes its place.
        run: >-
          exec humanbench run -n auto --humanbench-resume
          --model="$MODEL" --humanbench-url="$URL"
          --humanbench-baseline="$BASELINE"
          --humanbench-out="$OUT" --junitxml="$OUT/junit.xml"
      - if: always()
        uses: actions/cache/save@v6
        with:
          path: ${{ env.OUT }}
          key: humanbench-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the results and transcripts
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: humanbench-results-${{ github.run_attempt }}
          path: ${{ env.OUT }}
      - name: Build the site
        # The run has written the step summary already.
        run: env -u GITHUB_STEP_SUMMARY humanbench report "$OUT" --out site
      - uses: actions/upload-pages-artifact@v5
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
        uses: actions/deploy-pages@v5
