#!/usr/bin/env bash
# Compares what a library exports with its list, so that the public API changes only on purpose.
#
#   symbols.sh LIBRARY [--write]
set -euo pipefail
list=$(dirname "$0")/symbols.txt
[[ ${1##*/} != libwherry_mpi.* ]] || list=$(dirname "$0")/symbols_mpi.txt
exported=$(nm --dynamic --defined-only "$1" | awk '{ print $NF }' | LC_ALL=C sort)
if grep -v '^wh_' <<<"$exported"; then
    echo "The library exports the names above, which lack the prefix wh_." >&2
    exit 1
fi
if [ "${2:-}" = --write ]; then
    echo "$exported" >"$list"
elif ! diff "$list" - <<<"$exported"; then
    echo "The exported symbols have changed. If that is meant, run: make symbols" >&2
    exit 1
fi
