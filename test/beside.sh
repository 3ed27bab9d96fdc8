#!/bin/bash
# Usage: beside.sh BACKGROUND FOREGROUND
# Tests on a cluster mostly wait, so other work can have the CPU that they leave. This runs two
# commands at once, shows the first one's output last, and fails if either fails.
# Only work with no time limits may run under `nice`: beside a cluster it gets little CPU.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT

# The shell would have a background job ignore Ctrl-C.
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
