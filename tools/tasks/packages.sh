# shellcheck shell=bash disable=SC2154
# Part of tools/dev: test-packages.
#
# Each part runs in an empty temporary folder. All but `prefix` build a clone of HEAD, and remove
# the clone and its build before they use the package.

package_parts=(wheel git debian prefix gcc clang subdirectory sdist)
most_wheel_bytes=60000000
main_job_result='[1.5792128, nan, 1.4656488, 1.8522782]'

# expect_output TEXT COMMAND...
expect_output() {
    local found
    found=$("${@:2}")
    [[ $found != "$1" ]] || return 0
    echo "tools/dev: '${*:2}' printed '$found', not '$1'" >&2
    return 1
}

expect_main_job() { expect_output "$main_job_result" "$1" run max nan_row.npy --axis 1; }

expect_consumer() { expect_output '5 nan' "$1"; }

# expect_cuda ON|OFF TOOL: whether the library was built with its CUDA back end.
expect_cuda() {
    local devices found=ON
    devices=$("$2" devices)
    [[ $devices != *'CPU-only build'* ]] || found=OFF
    expect_output "$1" echo "$found"
}

clone_head() {
    need_system_packages 'command -v git' git
    git -c advice.detachedHead=false clone --quiet "$root" "$1"
}

dlpack_option() {
    "$venv/bin/python" -c 'import sysconfig as s
print("-DDLPACK_INCLUDE_DIR=" + s.get_path("platlib") + "/tvm_ffi/3rdparty/dlpack/include")'
}

# install_and_move BUILD PREFIX
install_and_move() {
    cmake --install "$1" --prefix "$PWD/first-place" >/dev/null
    mv first-place "$2"
}

need_prefix_tools() {
    need_system_packages 'command -v pkg-config' pkgconf 'command -v groff' groff-base
}

# Uses everything in the prefix: the tool, the man page, the CMake package and the pkg-config file.
check_prefix() {
    local prefix=$PWD/$1 library flags
    need_prefix_tools
    expect_main_job "$prefix/bin/samebits"
    library=$(dirname "$(find "$prefix" -name libsamebits.so.0)")
    expect_output "$(printf '%s\n' bin include "${library##*/}" share)" ls "$prefix"

    groff -man -ww -Tascii -P-cbou "$prefix/share/man/man1/samebits.1" >page 2>warnings
    expect_output '' cat warnings
    grep -qF 'samebits - Reductions' page
    grep -qF 'Usage: samebits run OP' page
    grep -qF 'Usage: samebits bench' page

    cmake -S packages/installed -B "$1-app" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build "$1-app" >/dev/null
    expect_consumer "$1-app/app"

    read -ra flags <<<"$(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs samebits)"
    "${CC:-cc}" packages/programs/consumer.c "${flags[@]}" -o app
    rm "$library/libsamebits.so" # A program needs only the SONAME to run.
    LD_LIBRARY_PATH=$library expect_consumer ./app
}

# install_in_environment REQUIREMENT [PIP_OPTION...]
install_in_environment() {
    python3 -m venv env
    env/bin/pip install --quiet --disable-pip-version-check --no-cache-dir "$@"
}

# Uses the installed Python package alone.
check_environment() {
    local package
    rm -rf source
    expect_main_job env/bin/samebits
    env/bin/python -I "$root/tests/bindings/python/check_install.py"
    package=$(env/bin/python -I -c 'import samebits; print(samebits.__path__[0])')
    cc packages/programs/consumer.c -I"$package/include" -L"$package" -lsamebits -o app
    LD_LIBRARY_PATH=$package expect_consumer ./app
    env/bin/pip install --quiet --disable-pip-version-check --no-compile numpy
    expect_output '[1.5792128       nan 1.4656488 1.8522782]' env/bin/python -I -c \
        'import numpy, samebits; print(samebits.max(numpy.load("nan_row.npy"), axis=1))'
}

package_prefix() {
    build
    install_and_move "$root/build" prefix
    check_prefix prefix
}

# package_with_compiler ON|OFF [CMAKE_OPTION...]: builds with $CC, with or without CUDA.
package_with_compiler() {
    clone_head source
    cmake -S source -B source/build -G Ninja "$(dlpack_option)" -DSAMEBITS_WERROR=ON \
        -DSAMEBITS_CUDA="$1" "${@:2}"
    cmake --build source/build
    install_and_move source/build prefix
    rm -rf source
    expect_cuda "$1" prefix/bin/samebits
    check_prefix prefix
    prefix/bin/samebits check --quick --device cpu
}

# GCC with CUDA is what `prefix`, `git` and `wheel` build.
package_gcc() { CC=gcc package_with_compiler OFF; }

# The C compiler has no part in the CUDA kernels, so these are not optimised once more.
package_clang() {
    need_system_packages 'command -v clang' clang
    CC=clang NVCC_APPEND_FLAGS=--Ofast-compile=max \
        package_with_compiler ON -DSAMEBITS_CUDA_ARCHITECTURES=90-virtual
}

package_subdirectory() {
    clone_head source
    cmake -S packages/parent -B parent -G Ninja "$(dlpack_option)" -DSAMEBITS_CUDA=OFF \
        -DSAMEBITS_QUICK_BUILD=ON -DSAMEBITS_FOLDER="$PWD/source"
    cmake --build parent
    cmake --install parent --prefix "$PWD/unwanted"
    expect_output '' find . -name unwanted -o -name compile_commands.json
    rm -rf source
    expect_consumer parent/app
    expect_main_job parent/samebits/samebits
    parent/samebits/samebits check --quick max nanmean logsumexp clip --dtype float32,float64
}

package_git() {
    local start
    need_system_packages has_python_headers python3-dev
    clone_head source
    unset CMAKE_C_COMPILER_LAUNCHER # A compiler cache would flatter the time.
    start=$SECONDS
    install_in_environment "git+file://$PWD/source"
    echo "test-packages: pip install from git, with CUDA, took $((SECONDS - start)) s" \
        "on $(nproc) cores"
    check_environment
    expect_cuda ON env/bin/samebits
}

make_sdist() {
    need_python_packages packages
    clone_head source
    "$venv/bin/python" -m build --sdist --outdir made source
    rm -rf source
}

package_sdist() {
    need_system_packages has_python_headers python3-dev
    make_sdist
    install_in_environment made/*.tar.gz --config-settings=cmake.define.SAMEBITS_CUDA=OFF \
        --config-settings=cmake.define.SAMEBITS_QUICK_BUILD=ON
    check_environment
    expect_cuda OFF env/bin/samebits
}

# Makes toolchain/: a GCC that links against glibc 2.28, and a Python whose headers it can read.
make_old_glibc_toolchain() {
    micromamba create --quiet --yes --prefix "$PWD/toolchain" --override-channels \
        --channel conda-forge gcc_linux-64=12 sysroot_linux-64=2.28 python=3.11 pip
    # Otherwise all that it links would look for libraries in the toolchain's own folder.
    sed -i "s,-rpath $PWD/toolchain/lib,,g" toolchain/lib/gcc/*/*/specs
}

# check_wheel_contents WHEEL, which is installed in env/.
check_wheel_contents() {
    local bytes package=(env/lib/*/site-packages/samebits)
    bytes=$(stat --format=%s "$1")
    echo "test-packages: ${1##*/} has $bytes bytes"
    ((bytes < most_wheel_bytes))
    ls "${package[0]}"/libsamebits_{onnxruntime,xla}.so >/dev/null
    expect_output '' find env -name samebits.libs # auditwheel found no library to bundle.
    readelf --dynamic "${package[0]}"/{*.so,bin/samebits} >dynamic_sections
    expect_output '' sed -n '/PATH.*[:[]\//p' dynamic_sections # No search path is absolute.
    need_python_packages disassembly
    expect_output 'machine code for 75 80 90 100 120, PTX for 100' "$venv/bin/python" \
        packages/list_architectures.py "$venv"/lib/*/site-packages/nvidia/cu13/bin/cuobjdump \
        "${package[0]}"/{libsamebits.so,bin/samebits}
}

# The wheel goes to dist/ before it is checked, so that one that fails can be looked at.
package_wheel() {
    make_sdist
    make_old_glibc_toolchain
    need_onnxruntime_header
    CC=$PWD/toolchain/bin/x86_64-conda-linux-gnu-gcc toolchain/bin/python -m pip wheel --quiet \
        --disable-pip-version-check --no-cache-dir --no-deps --wheel-dir made made/*.tar.gz \
        --config-settings=cmake.define.SAMEBITS_CUDA_ARCHITECTURES=all \
        --config-settings=cmake.define.ONNXRUNTIME_INCLUDE_DIR="$onnxruntime_headers"
    rm -rf toolchain
    PATH=$venv/bin:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --only-plat \
        --wheel-dir tagged made/*.whl
    rm -f "$root"/dist/samebits-*
    mkdir -p "$root/dist"
    cp made/*.tar.gz tagged/*.whl "$root/dist"
    install_in_environment tagged/*.whl
    check_environment
    expect_cuda ON env/bin/samebits
    check_wheel_contents tagged/*.whl
    env/bin/samebits check --quick --device cpu
}

# in_debian COMMAND...: the mounts are private, and end with the command.
in_debian() {
    # shellcheck disable=SC2016
    unshare --mount sh -ec 'mount -t proc proc debian/proc; mount -t sysfs -o ro sys debian/sys
        mount -t devpts -o newinstance,ptmxmode=666 pts debian/dev/pts
        exec chroot debian env -i --chdir=/samebits PATH=/usr/sbin:/usr/bin HOME=/root \
            PIP_CERT=/etc/host-certificates.crt SSL_CERT_FILE=/etc/host-certificates.crt \
            "$@"' sh "$@"
}

# Debian has no CUDA Toolkit and no driver.
check_wheel_in_debian() {
    cp "$1" debian/tmp
    in_debian python3 -m venv /tmp/env
    in_debian /tmp/env/bin/pip install --quiet --no-index "/tmp/${1##*/}"
    expect_output "$main_job_result" in_debian /tmp/env/bin/samebits run max examples/nan_row.npy \
        --axis 1
    in_debian /tmp/env/bin/python -I tests/bindings/python/check_install.py
}

# Runs the README's two commands in a minimal Debian. Needs root.
package_debian() {
    local wheel
    need_system_packages 'command -v debootstrap' debootstrap
    unshare --mount debootstrap --variant=minbase bookworm debian >/dev/null
    cp /etc/hosts debian/etc/hosts
    cp /etc/ssl/certs/ca-certificates.crt debian/etc/host-certificates.crt
    clone_head debian/samebits
    in_debian tools/dev run max examples/nan_row.npy --axis 1 >printed
    expect_output "$main_job_result" cat printed
    in_debian tools/dev test
    for wheel in "$root"/dist/*.whl; do
        if [[ -f $wheel ]]; then
            check_wheel_in_debian "$wheel"
        else
            echo "test-packages: skipped the wheel in Debian, as dist/ has none"
        fi
    done
}

test_package_part() (
    SECONDS=0
    scratch=$(mktemp -d)
    trap 'rm -rf --one-file-system "$scratch"' EXIT
    cd "$scratch" || exit
    cp -r "$root/tests/packages" "$root/examples/nan_row.npy" .
    "package_$1"
    echo "test-packages: $1 passed in $SECONDS s"
)

# test_packages [PART...]. A part that fails does not stop the others.
test_packages() {
    local part failed=() debian_job=
    (($#)) || set -- "${package_parts[@]}"
    for part; do
        if [[ " ${package_parts[*]} " != *" $part "* ]]; then
            echo "tools/dev: no part is named '$part'; there are: ${package_parts[*]}" >&2
            exit 2
        fi
    done
    need_build_tools
    for part; do
        # In the background, since Bash would ignore `set -e` in a part on the left of `||`.
        test_package_part "$part" &
        if [[ $part == debian ]]; then
            debian_job=$! # It often leaves a core idle, so the later parts run beside it.
        else
            wait $! || failed+=("$part")
        fi
    done
    [[ -z $debian_job ]] || wait "$debian_job" || failed+=(debian)
    ((${#failed[@]})) || return 0
    echo "test-packages: FAILED: ${failed[*]}" >&2
    return 1
}
