#!/usr/bin/env bash
# Makes this folder from real runs. Run it in the checkout's root, with the `local` extra installed.
set -euo pipefail
runs=${1:-reports/example-runs}

pytest suites/ -n 2 --humanbench-profile quick --humanbench-resume --humanbench-out "$runs/quick" \
    --model smollm2-135m --model smollm2-360m --model classical:random --model classical:nash

pytest suites/ -n 2 --humanbench-game public_goods --humanbench-game prisoners_dilemma -k decline \
    --humanbench-perturbation baseline --humanbench-units 10 --humanbench-resume --humanbench-out "$runs/paths" \
    --model smollm2-135m

humanbench report "$runs/quick" "$runs/paths" --out reports/example
