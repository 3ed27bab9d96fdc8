#!/bin/bash
# Usage: beside.sh BACKGROUND FOREGROUND
# Tests on a cluster mostly wait, so other work can have the CPU that they leave. This runs two
# commands at once, shows the first one's output last, and fails if either fails.
set -uo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT

# The shell would have a background job ignore Ctrl-C.
env --default-signal=INT,QUIT nice bash -c "$1" >"$output" 2>&1 &
background=$!

failed=()
bash -c "$2" || failed+=("$2")
wait "$background" || failed+=("$1")
cat "$output"

for command in "${failed[@]}"; do
    echo "Failed: $command" >&2
done
((${#failed[@]} == 0))
