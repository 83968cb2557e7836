#!/usr/bin/env bash
# Compiles the library without MPI, and what the cpu device puts before each kernel, for AArch64.
# Exits with 77 if clang or that processor's C headers are missing.
set -euo pipefail
cd "$(dirname "$0")/../.."
clang=(clang --target=aarch64-linux-gnu -nostdlibinc -isystem /usr/aarch64-linux-gnu/include)
echo '#include <stdio.h>' | "${clang[@]}" -fsyntax-only -x c - || exit 77

flags=(-std=gnu11 -D_GNU_SOURCE -Iinclude -Isrc -Wall -Wextra -Wno-missing-field-initializers -Werror)
# Only files that ask which processor they are on can hold code that would not assemble.
asks='__x86_64__|__aarch64__'
# With -Xclang one process reads all the others, in half the time.
grep -rLE --include='*.c' --exclude-dir=mpi "$asks" src | sed '2,$s/^/-Xclang /' |
    xargs "${clang[@]}" "${flags[@]}" -fsyntax-only
for file in $(grep -rlE --include='*.c' --exclude-dir=mpi "$asks" src); do
    "${clang[@]}" "${flags[@]}" -c "$file" -o /dev/null
done

"${clang[@]}" -x c++ -std=gnu++17 -w -include src/kernel/cpu/prelude.h -c - -o /dev/null <<'SOURCE'
static_assert(whi_portable_fibers);
float on_a_fiber(float x) { return __syncthreads_count(1) + __fadd_ru(x, __fmul_rn(x, x)); }
SOURCE
