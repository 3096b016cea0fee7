# Gates a candidate on a committed baseline, with a job for each domain. On a branch it comments on the pull request.
# On the default branch it adds a release that passed to the published site.
# Copy it to .github/workflows/. docs/gating.md lists what to set first.
name: humanbench

on:
  workflow_dispatch:
    inputs:
      model:
        description: The candidate's name on the server
        required: true
        type: string
      release:
        description: Its label on the site (by default its name)
        type: string

permissions:
  contents: read

defaults:
  run:
    shell: bash

# Names reach commands through the environment alone, so that none is ever read as shell code.
env:
  # Put in the repository that you install from, and pin a commit: another one may have other prompts.
  HUMANBENCH_SOURCE: git+https://example.com/OWNER/pytest-humanbench.git@COMMIT
  BASELINE: baselines/release.json

jobs:
  domains:
    runs-on: ubuntu-latest
    outputs:
      names: ${{ steps.list.outputs.names }}
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          persist-credentials: false
      - &python
        uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - &install
        name: Install
        run: pip install "pytest-humanbench @ $HUMANBENCH_SOURCE"
      - id: list
        name: List the domains
        run: |
          names=$(humanbench list games --json | jq --compact-output '
            [.games[] | select(.profiles | index("release")) | .domain // error("Give \(.game) a domain.")] | unique')
          echo "names=$names" >> "$GITHUB_OUTPUT"

  play:
    needs: domains
    # For a model that runs on the job's own GPUs, use such a runner, install the vllm extra and
    # leave out --humanbench-url.
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        domain: ${{ fromJSON(needs.domains.outputs.names) }}
    steps:
      - *checkout
      - *python
      - *install
      # Running a job again goes on from its last attempt. No other workflow run shares these keys.
      - uses: actions/cache/restore@v6
        with:
          path: parts
          key: humanbench-${{ github.run_id }}-${{ strategy.job-index }}-${{ github.run_attempt }}
          restore-keys: humanbench-${{ github.run_id }}-${{ strategy.job-index }}-
      - name: Play a domain, with the second look that it needs
        # Under the job's limit, so that there is time left to keep what is done.
        timeout-minutes: 340
        env:
          MODEL: ${{ inputs.model }}
          RELEASE: ${{ inputs.release || inputs.model }}
          DOMAIN: ${{ matrix.domain }}
          PART: ${{ strategy.job-index }}
          URL: ${{ vars.HUMANBENCH_URL }}
          HUMANBENCH_API_KEY: ${{ secrets.HUMANBENCH_API_KEY }}
        # GitHub signals only this step's shell, so the command takes its place. The seed is shared by the parts, and
        # new to any cache in front of the model.
        run: >-
          exec env -u GITHUB_STEP_SUMMARY humanbench run --humanbench-resume
          --model="$MODEL" --humanbench-url="$URL" --humanbench-release="$RELEASE"
          --humanbench-baseline="$BASELINE" --humanbench-part --humanbench-seed="$GITHUB_RUN_ID"
          --humanbench-domain="$DOMAIN" --humanbench-out="parts/$PART"
      - if: always()
        uses: actions/cache/save@v6
        with:
          path: parts
          key: humanbench-${{ github.run_id }}-${{ strategy.job-index }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: part-${{ strategy.job-index }}
          path: parts
          overwrite: true

  # Also after a part has failed: merge refuses one that stopped, and the gate is red for one that is absent.
  gate:
    needs: [domains, play]
    if: ${{ !cancelled() && needs.domains.result == 'success' }}
    runs-on: ubuntu-latest
    outputs:
      light: ${{ steps.gate.outputs.light }}
    steps:
      - *checkout
      - *python
      - *install
      - uses: actions/download-artifact@v8
        with:
          pattern: part-*
          path: parts
          merge-multiple: true
      - name: Merge
        run: env -u GITHUB_STEP_SUMMARY humanbench merge parts/* --out reports
      # The project's configuration may add waivers, max-drift and require-green.
      - id: gate
        name: Gate
        run: |
          humanbench gate "$BASELINE" reports --junitxml reports/junit.xml || code=$?
          echo "light=$(jq --raw-output .light reports/*/gate.json)" >> "$GITHUB_OUTPUT"
          exit "${code:-0}"
      - name: Keep the results and transcripts
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: results
          path: reports
          overwrite: true

  comment:
    needs: gate
    if: ${{ !cancelled() && needs.gate.outputs.light && github.ref_name != github.event.repository.default_branch }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - &results
        uses: actions/download-artifact@v8
        with:
          name: results
          path: reports
      - name: Put the summary on the branch's pull request
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: >-
          gh pr list --head="$GITHUB_REF_NAME" --json number,isCrossRepository
          --jq '.[] | select(.isCrossRepository | not) | .number' |
          while read -r number; do gh pr comment "$number" --body-file reports/*/gate.md; done

  # Only a candidate that passed, on the default branch.
  publish:
    needs: [play, gate]
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - *python
      - *install
      - *results
      # This branch keeps a small record of each release, from which the site shows them over time.
      - uses: actions/checkout@v7
        with:
          ref: humanbench-releases
          path: site
      - name: Build the site
        run: env -u GITHUB_STEP_SUMMARY humanbench report reports --out site
      - name: Keep this release's record
        working-directory: site
        run: |
          git add releases
          git diff --cached --quiet ||
            git -c user.name=humanbench -c user.email=humanbench@example.com commit --message "Record a release"
          git push
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v5
