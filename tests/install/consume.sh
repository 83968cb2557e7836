#!/usr/bin/env bash
# Installs a build, moves the result, and then builds and runs a C and a C++ program against it
# outside the tree, with find_package and with pkg-config.
#
#   consume.sh BUILD_FOLDER VERSION
set -euxo pipefail
here=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/installed"
cd "$scratch"
mv installed prefix
cp "$here"/consumer/* "$here/../../examples/axpy.c" .
strict="-Wall -Wextra -Wpedantic -Werror"

CFLAGS=$strict CXXFLAGS=$strict cmake -S . -B build -GNinja -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build build

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name wherry.pc)")
export PKG_CONFIG_PATH
pkg-config --exact-version="$2" wherry
read -ra flags <<<"$strict $(pkg-config --cflags wherry)"
read -ra libraries <<<"$(pkg-config --libs wherry) -Wl,-rpath,$(pkg-config --variable=libdir wherry)"
cc -std=c11 "${flags[@]}" axpy.c -o axpy "${libraries[@]}"
c++ -std=c++11 "${flags[@]}" axpy.cpp -o axpy_cpp "${libraries[@]}"

for program in build/axpy build/axpy_cpp ./axpy ./axpy_cpp; do
    [ "$($program)" = "12 24 36 48" ]
done
readelf --dynamic axpy | grep 'NEEDED.*\[libwherry\.so\.0\]'

# Each header stands alone in both languages. One says not to include it, and mpi.h comes next.
for header in prefix/include/wherry/*.h; do
    [[ ${header##*/} = @(launch_call.h|mpi.h) ]] && continue
    cc -std=c11 "${flags[@]}" -fsyntax-only -x c - <<<"#include <wherry/${header##*/}>"
    c++ -std=c++11 "${flags[@]}" -fsyntax-only -x c++ - <<<"#include <wherry/${header##*/}>"
done

if readelf --dynamic "$(find prefix -name libwherry.so)" | grep 'NEEDED.*mpi'; then exit 1; fi
[ -e "$1/libwherry_mpi.so" ] || exit 0
[ "$(build/no_ranks)" = "MPI is not running yet: call MPI_Init_thread first" ]
read -ra libraries <<<"$(pkg-config --libs wherry_mpi) -Wl,-rpath,$(pkg-config --variable=libdir wherry)"
mpicc -std=c11 "${flags[@]}" no_ranks.c -o no_ranks "${libraries[@]}"
[ "$(./no_ranks)" = "$(build/no_ranks)" ]
mpicxx -std=c++11 -DOMPI_SKIP_MPICXX "${flags[@]}" -fsyntax-only -x c++ no_ranks.c
