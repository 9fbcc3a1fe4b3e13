#!/usr/bin/env bash
# Builds a copy of the checkout in some other way and runs pytest there, so the checkout keeps its own modules.
#
#     tools/test_variant.sh sanitize|clang|wide|aarch64|oldest-numpy|other-python [pytest arguments]
#
# PYTHON is an interpreter with the `test` extra. The copy and its caches stay in WORK, by default build/VARIANT.
set -euo pipefail
variant=${1:?name a variant: sanitize, clang, wide, aarch64, oldest-numpy or other-python}
shift
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
checkout=$PWD
work=$(realpath -m "${WORK:-build/$variant}")

build() {
    env ND4JPY_BUILD_CACHE="$work/cache" "$@" "$python" setup.py --quiet build_ext --inplace
}

install_packages() {
    "$python" -m pip install --quiet --disable-pip-version-check --only-binary :all: --target "$work/packages" "$@"
}

# Python is not built with ASan, so its runtime is preloaded. CPython frees too little at exit for leak reports.
sanitize() {
    build ND4JPY_CHECKED=1
    LD_PRELOAD="$(${CC:-cc} -print-file-name=libasan.so) $(${CC:-cc} -print-file-name=libstdc++.so.6)" \
        PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
        "$python" -m pytest --capture=sys "$@"
}

clang() {
    build CC=clang
    "$python" -m pytest "$@"
}

# The chains and reductions with AVX-512's vector width, on a machine that has only AVX2.
wide() {
    build ND4JPY_BUILD_SIMD=avx2 CFLAGS="-DND_VECTOR_BYTES=64 -Wno-psabi"
    "$python" -m pytest "$@"
}

# Compiled against the installed NumPy and run on the oldest, as a wheel would be.
oldest-numpy() {
    [ ! -d "$checkout/build" ] || cp -a "$checkout"/build/cpython-* "$work/cache"
    build
    # The newest pandas refuses that NumPy, so pip chooses one that takes it.
    [ -d "$work/packages/pandas" ] || install_packages --upgrade pandas \
        "$(sed -n 's/^dependencies = \["numpy>=\(.*\)"\]/numpy==\1/p' pyproject.toml)"
    PYTHONPATH+=":$work/packages"
    "$python" -c 'import numpy; print("NumPy", numpy.__version__)'
    "$python" -m pytest "$@"
}

# PYTHON is another version of Python here, which gets an environment of its own.
other-python() {
    local packages="setuptools Cython numpy pytest cloudpickle scipy pandas xarray pint astropy"
    packages+=" ipykernel nbclient matplotlib"
    if ! grep -qsx "$packages" "$work/venv/ready"; then
        "$python" -m venv "$work/venv"
        "$work/venv/bin/python" -m pip install --quiet --disable-pip-version-check $packages
        echo "$packages" >"$work/venv/ready"
    fi
    python=$work/venv/bin/python
    build ND4JPY_BUILD_SIMD=baseline
    "$python" -m pytest "$@"
}

# Unpacks Debian's arm64 Python with package lists of its own, which leaves the system's alone.
fetch_arm_python() {
    mkdir -p "$work"/apt/{lists,archives}/partial
    touch "$work/apt/status"
    local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$work/apt"
                   -o Dir::State::Lists="$work/apt/lists" -o Dir::State::status="$work/apt/status")
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
    find "$work/apt/archives" -name '*.deb' -exec dpkg --extract {} "$work/root" \;
}

aarch64() {
    [ -d "$work/root" ] || fetch_arm_python
    local version
    version=$(readlink "$work/root/usr/bin/python3" | sed s/python//)
    [ -d "$work/packages" ] || install_packages --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        --python-version "$version" numpy pytest mpmath
    local headers="-I$work/root/usr/include/python$version -I$work/packages/numpy/_core/include"
    build CC="aarch64-linux-gnu-gcc $headers -idirafter $work/root/usr/include" _PYTHON_HOST_PLATFORM=linux-aarch64 \
        SETUPTOOLS_EXT_SUFFIX=".cpython-${version/./}-aarch64-linux-gnu.so"
    # -0 makes this wrapper sys.executable, so that tests can start Python again.
    printf '#!/bin/sh\nPYTHONHOME=%q exec qemu-aarch64 -cpu cortex-a72 -L %q -0 "$0" %q "$@"\n' \
        "$work/root/usr" "$work/root" "$work/root/usr/bin/python$version" >"$work/python"
    chmod +x "$work/python"
    PYTHONPATH+=":$work/packages"
    "$work/python" -m pytest "$@"
}

case $variant in
sanitize | clang | wide | aarch64 | oldest-numpy | other-python) ;;
*) echo "unknown variant $variant: the choices are sanitize, clang, wide, aarch64, oldest-numpy and other-python" >&2 && exit 2 ;;
esac

rm -rf "$work/copy" && mkdir -p "$work/copy" "$work/cache"
tar -c --exclude='*.so' nd4jpy tests benchmarks docs examples tools README.md setup.py pyproject.toml | tar -x -C "$work/copy"
ln -sfn "$(dirname "$checkout")/shared" "$work/shared"
# Cython's output does not depend on the C compiler, so take what the checkout has translated.
[ ! -d build ] || (cd build && find . -maxdepth 2 -path './cpython-*/nd4jpy' -exec cp -a --parents {} "$work/cache" \;)
cd "$work/copy"
export PYTHONPATH=$PWD
"$variant" "$@"
