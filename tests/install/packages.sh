#!/usr/bin/env bash
# Installs Wherry into clean virtual environments outside the checkout, and runs main_job.py in each
# with any CUDA toolkit hidden. It packages the last commit, and needs pip's index.
#
#   packages.sh [wheel] [sdist] [git] [cuda13] [cuda12]        default: all of them
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH WHERRY_CUDA_WHEELS CUDA_HOME CUDA_PATH
export WHERRY_CACHE_DIR=$scratch/cache PIP_DISABLE_PIP_VERSION_CHECK=1

# Empty folders are mounted over the toolkits, where only this command sees them.
without_toolkit() {
    local toolkits
    mapfile -t toolkits < <(find /usr/local /opt -maxdepth 1 -type d -name 'cuda*')
    [ ${#toolkits[@]} -gt 0 ] || { "$@"; return; }
    TOOLKITS=${toolkits[*]} unshare --map-root-user --mount bash -ec \
        'for folder in $TOOLKITS; do mount -t tmpfs none "$folder"; done; exec "$@"' - "$@"
}

# try REQUIREMENT [ARGUMENT...]
try() {
    echo "== pip install $1"
    "${PYTHON:-python3}" -m venv --clear "a venv"
    without_toolkit "a venv/bin/pip" install -q "$1"
    without_toolkit "a venv/bin/wherry" run main_job.py "${@:2}"
}

git clone -q "$root" source
cp "$root/tests/install/main_job.py" .
"${PYTHON:-python3}" -m venv builder
builder/bin/pip install -q build
# The wheel is built from the sdist.
without_toolkit builder/bin/python -m build --outdir dist source >build.log || { cat build.log; exit 1; }
wheel=$(echo dist/*.whl)

[ $# -gt 0 ] || set -- wheel sdist git cuda13 cuda12
for way in "$@"; do
    case $way in
    wheel) try "$wheel" ;;
    sdist) try dist/*.tar.gz ;;
    git) try "git+file://$scratch/source" ;;
    cuda12 | cuda13) try "${wheel}[$way]" --nvrtc-from-wheels ;;
    *) echo "packages.sh: \"$way\" is not one of wheel sdist git cuda13 cuda12" >&2 && exit 2 ;;
    esac
done
