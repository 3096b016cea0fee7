#!/usr/bin/env bash
# Makes this folder from real runs. Run it in the checkout's root, with the `local` extra installed.
set -euo pipefail
runs=${1:-reports/example-runs}

pytest suites/ -n 2 --humanbench-profile quick --humanbench-resume --humanbench-out "$runs" \
    --model smollm2-135m --model smollm2-360m --model smollm2-1.7b \
    --model classical:reciter --model classical:random

humanbench report "$runs" --out reports/example
