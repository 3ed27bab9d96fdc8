#!/bin/bash
# Usage: beside.sh BACKGROUND FOREGROUND
# Runs two commands at once, and fails if either fails. BACKGROUND's output is shown last.
# Tests on a cluster mostly wait, so other work can use the CPU meanwhile. Do not put work with
# timeouts under `nice`, because it gets little CPU beside a cluster.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT

# Bash makes a background job ignore Ctrl-C, so restore the signals' defaults.
env --default-signal=INT,QUIT bash -c "$1" >"$output" 2>&1 &
background=$!

failed=()
bash -c "$2" || failed+=("$2")
wait "$background" || failed+=("$1")
cat "$output"

for command in "${failed[@]}"; do
    echo "Failed: $command" >&2
done
((${#failed[@]} == 0))
