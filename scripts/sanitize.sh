#!/usr/bin/env bash
# Builds the C tests with sanitizers and runs them on the cpu device.
#
#   scripts/sanitize.sh address,undefined|thread BUILD_ROOT JOBS
set -euo pipefail
cd "$(dirname "$0")/.."
build=$2/sanitize-${1%%,*}
cmake -S . -B "$build" -GNinja --log-level=WARNING -DWHERRY_DEVELOPER=ON -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_C_FLAGS="-Og -fno-omit-frame-pointer -fsanitize=$1 -fno-sanitize-recover=all"
ninja -C "$build" -j "$3" c_tests

# The tests ask for more memory than there is, on purpose.
# The leak checker misjudges the size of loaded modules' thread-local blocks, and crashes on them.
export ASAN_OPTIONS="allocator_may_return_null=1 intercept_tls_get_addr=0"
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS="allocator_may_return_null=1 halt_on_error=1"
# Older sanitizer runtimes cannot cope with the widest address randomisation of newer kernels.
launcher=(setarch -R)
"${launcher[@]}" true 2>/dev/null || launcher=()
# The library's own code is the same whichever compiler makes the kernels.
left_out='cpu\.g\+\+'
# These call from one thread only, and spend most of their time in the compilers.
[ "$1" != thread ] || left_out+='|array_(fold|kernel|layout|math|random)|nvrtc|nvcc'
WHERRY_DEVICE=cpu "${launcher[@]}" ctest --test-dir "$build" -j "$3" --output-on-failure \
    --no-tests=error -L 'unit|cpu' -E "$left_out"
