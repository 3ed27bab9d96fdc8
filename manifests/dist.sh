#!/bin/bash
# Writes the source archive and the packaged chart of the last commit. Run it in the checkout's root.
# Usage: dist.sh FOLDER
set -euo pipefail

output=$1

# Without this check, git would archive any other repository that the folder lies in.
if [[ ! -e .git ]]; then
    echo "dist.sh: a release is made from a git clone, and this folder is not one" >&2
    exit 1
fi
changes=$(git status --porcelain)
if [[ -n $changes ]]; then
    echo "dist.sh: changes that are not committed are left out" >&2
fi

version=$(git show HEAD:manifests/chart/Chart.yaml | sed -n 's/^appVersion: //p')
archive=$output/davit-$version-source.tar.gz
mkdir -p "$output"
rm -f "$output"/davit-*-source.tar.gz "$output"/davit-*.tgz
git archive --prefix="davit-$version/" --output="$archive" HEAD
echo "Wrote $archive"

# The chart is made from the archive, so that the two cannot differ.
source=$(mktemp --directory)
trap 'rm -rf "$source"' EXIT
tar --extract --file="$archive" --directory="$source" --strip-components=1
chart=$source/manifests/chart

# The packaged chart has no crds/ beside it, so it gets them. `helm show crds` prints the files with
# nothing between them, so each starts with a separator.
mkdir "$chart/crds"
for crd in "$source"/crds/*.yaml; do
    sed '1i ---' "$crd" >"$chart/crds/$(basename "$crd")"
done
test/rig/rig helm package "$chart" --destination "$output"
