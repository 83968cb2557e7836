#!/usr/bin/env bash
# Installs what a make target needs and the machine lacks: system packages, and Python's in .venv.
#
#   scripts/setup.sh run | test | lint | bench
set -euo pipefail
cd "$(dirname "$0")/.."
goal=${1:?usage: setup.sh run|test|lint|bench}
venv=${VENV:-.venv}
python=${PYTHON:-python3}

has() { command -v "$1"; }
has_header() { echo "#include <$1>" | cc -E -x c -; }
has_python_headers() {
    [ -f "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" ]
}
has_pocl() { [ -f /etc/OpenCL/vendors/pocl.icd ]; }
has_software_gl() { compgen -G '/usr/lib/*/dri/swrast_dri.so' || ls /usr/lib*/dri/swrast_dri.so; }

missing=()
need() { "${@:2}" &>/dev/null || missing+=("$1"); }

need gcc has cc
need g++ has c++
need libc6-dev has_header stdio.h
need cmake has cmake
need ninja-build has ninja
need python3-venv "$python" -c 'import ensurepip'
need python3-dev has_python_headers
[ "$goal" = run ] || need libcmocka-dev has_header cmocka.h
[ "$goal" = run ] || need pkg-config has pkg-config
[ "$goal" = run ] || need openmpi-bin has mpirun
[ "$goal" = run ] || need libopenmpi-dev has mpicc
[ "$goal" != lint ] || need clang-tidy has clang-tidy
[ "$goal" != lint ] || need clang-format has clang-format
[ "$goal" = run ] || need ocl-icd-opencl-dev has_header CL/cl.h
[ "$goal" = run ] || [ "$goal" = lint ] || need pocl-opencl-icd has_pocl
[ "$goal" = run ] || need libgl-dev has_header GL/glext.h
[ "$goal" != test ] || need libegl1 "$python" -c 'import ctypes; ctypes.CDLL("libEGL.so.1")'
[ "$goal" != test ] || need libegl-mesa0 compgen -G '/usr/share/glvnd/egl_vendor.d/*mesa*'
[ "$goal" != test ] || need libgl1-mesa-dri has_software_gl
[ "$goal" != test ] || ! grep -qs '^ID=debian' /etc/os-release ||
    need chromium-headless-shell has chromium-headless-shell
[ "$goal" != test ] || ! has apt-get >/dev/null ||
    need libc6-dev-arm64-cross test -f /usr/aarch64-linux-gnu/include/stdio.h
# The cpu device works with g++ too, but makes faster code with clang.
! has apt-get >/dev/null || need clang has clang++

if [ ${#missing[@]} -gt 0 ]; then
    if ! has apt-get >/dev/null; then
        echo "Please install what Debian calls ${missing[*]}, and try again." >&2
        exit 1
    fi
    echo "Installing ${missing[*]}"
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends ca-certificates "${missing[@]}" >/dev/null
fi

"$venv/bin/python" -m pip --version &>/dev/null || "$python" -m venv --clear "$venv"

# Asks the network only for what is not there yet.
pip_install() {
    "$venv/bin/python" -m pip install -q --no-index "$@" &>/dev/null && return
    echo "Installing Python packages into $venv: $*"
    "$venv/bin/python" -m pip install -q --disable-pip-version-check "$@"
}

pip_install 'numpy>=2'
[ "$goal" = run ] || pip_install -r requirements-dev.txt

# The tests compile for CUDA even with no GPU. A plain run needs NVRTC only if there is one.
has_toolkit() { compgen -G "${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/lib*/libnvrtc.so*"; }
driver_major() {
    "$venv/bin/python" -c '
import ctypes
version = ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
print(version.value // 1000)' 2>/dev/null || echo 0
}
major=$(driver_major)
if ! has_toolkit >/dev/null; then
    if [ "$major" = 12 ]; then
        pip_install nvidia-cuda-{nvrtc,runtime,cccl}-cu12 nvidia-curand-cu12
    elif [ "$major" != 0 ] || [ "$goal" != run ]; then
        pip_install nvidia-cuda-{nvrtc,runtime,cccl,profiler-api}'==13.*' 'nvidia-curand>=10.4,<11'
    fi
    # The Makefile needs a path that does not depend on Python's version.
    (cd "$venv" && ln -sfn lib/python3*/site-packages/nvidia nvidia)
fi

# A peer that cannot be installed shows as absent in the table. PyCUDA builds against a toolkit.
if [ "$goal" = bench ] && [ "$major" != 0 ]; then
    peers=("cupy-cuda${major}x" torch)
    [ -n "${PEERS:-}" ] || ! has nvcc >/dev/null || peers+=(pycuda)
    for peer in "${peers[@]}"; do
        pip_install "$peer" || echo "Going on without $peer." >&2
    done
fi
