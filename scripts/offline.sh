#!/usr/bin/env bash
# Builds, tests and benchmarks with what is already installed: no network, no installs.
#
#   scripts/offline.sh [STEP...]        default: build ctest pytest compat bench
#
# A step may carry arguments for its tool: "ctest -L cuda", "pytest some/folder", "bench alloc*".
# A failed step does not stop the later ones.
#
#   BUILD    the build folder (build/offline)      LOGS    gets each step's whole output ($BUILD/logs)
#   JOBS     how many things run at once           PYTHON  the interpreter (python3)
#   PEERS    see bench/run.py                      CMAKE_PREFIX_PATH  where else to look for cmocka
#   PYTEST_JOBS  pytest's workers: JOBS, but 4 on a GPU, where processes take turns
#   STEP_SECONDS, TEST_SECONDS   the longest that a step (600) or one Python test (120) may take
set -uf -o pipefail
cd "$(dirname "$0")/.." || exit

BUILD=$(realpath -m "${BUILD:-build/offline}")
LOGS=${LOGS:-$BUILD/logs}
JOBS=${JOBS:-$(nproc)}
[[ ${WHERRY_DEVICE:-} == cpu* ]] || ! command -v nvidia-smi >/dev/null || : "${PYTEST_JOBS:=4}"
PYTEST_JOBS=${PYTEST_JOBS:-$JOBS}
PYTHON=$(command -v "${PYTHON:-python3}") || { echo "offline.sh: there is no Python" >&2; exit 2; }
export PYTHONPATH=$BUILD/python${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
unset PYTHONDONTWRITEBYTECODE
export WHERRY_CACHE_DIR=${WHERRY_CACHE_DIR:-$BUILD/kernel-cache}

limited() { timeout --kill-after=10 "${STEP_SECONDS:-600}" "$@"; }
has_module() { "$PYTHON" -c "import $1" 2>/dev/null; }

build_with() {
    cmake -S . -B "$BUILD" -GNinja -DWHERRY_DEVELOPER=ON -DWHERRY_PYTHON=ON -DWHERRY_LTO=ON \
        -DPython_EXECUTABLE="$PYTHON" -DCMAKE_C_FLAGS="$1" &&
        limited ninja -C "$BUILD" -j "$JOBS" -k 0 "${@:2}"
}

step_build() {
    build_with "${CFLAGS:-}" "$@" && return
    echo "--- building again without warnings, so that the later steps have something to run"
    build_with "${CFLAGS:-} -w" "$@"
    return 1
}

step_ctest() {
    limited ctest --test-dir "$BUILD" -j "$JOBS" --output-on-failure --no-tests=error "$@"
}

step_pytest() {
    local options=(-q -ra --tb=short --durations=10 --continue-on-collection-errors)
    has_module xdist && options+=(-n "$PYTEST_JOBS" --dist loadfile)
    # A thread can end a test that is stuck inside a C call, which a signal cannot.
    has_module pytest_timeout && options+=(--timeout="${TEST_SECONDS:-120}" --timeout-method=thread)
    limited "$PYTHON" -m wherry run -m pytest "${options[@]}" "$@"
}

step_compat() { limited "$PYTHON" tests/compat/run.py "$@"; }
step_bench() { limited "$PYTHON" bench/run.py --build "$BUILD" "$@"; }

[ $# -gt 0 ] || set -- build ctest pytest compat bench
for step in "$@"; do
    declare -F "step_${step%% *}" >/dev/null ||
        { echo "offline.sh: \"$step\" is not one of build ctest pytest compat bench" >&2; exit 2; }
done

mkdir -p "$LOGS" || exit
summary=() status=0
for step in "$@"; do
    log=$LOGS/$((${#summary[@]} + 1))-${step%% *}.log
    echo "== $step"
    SECONDS=0
    # shellcheck disable=SC2086  # The step's words are its name and its arguments.
    step_$step >"$log" 2>&1
    case $? in
    0) verdict=passed ;;
    124 | 137) verdict="TIMED OUT" status=1 ;;
    *) verdict=FAILED status=1 ;;
    esac
    [ "$verdict" = passed ] || tail -n 15 "$log" | cut -c 1-200
    closing=$(grep -E '^[0-9]+% tests passed' "$log" || tail -n 1 "$log")
    summary+=("$(printf '%-9s %4d s  %s: %.150s' "$verdict" "$SECONDS" "$step" "$closing")")
done
printf '\nLogs are in %s\n' "$LOGS"
printf '%s\n' "${summary[@]}"
exit $status
