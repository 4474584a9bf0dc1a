# shellcheck shell=bash disable=SC2154
# Part of tools/dev: test-packages.
#
# Each part runs in an empty temporary folder. All but `prefix` build a clone of HEAD, and remove
# the clone and its build before they use the package.

package_parts=(prefix gcc clang subdirectory git sdist wheel debian)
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

# check_environment REQUIREMENT [PIP_OPTION...]: installs the Python package, and uses it alone.
check_environment() {
    local package
    python3 -m venv env
    env/bin/pip install --quiet --disable-pip-version-check "$@"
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

# Builds with $CC, without CUDA and then with it.
package_with_compiler() {
    local cuda
    clone_head source
    for cuda in OFF ON; do
        cmake -S source -B source/build -G Ninja "$(dlpack_option)" -DSAMEBITS_WERROR=ON \
            -DSAMEBITS_CUDA=$cuda
        cmake --build source/build
        install_and_move source/build cuda-$cuda
    done
    rm -rf source
    for cuda in OFF ON; do
        expect_cuda $cuda cuda-$cuda/bin/samebits
        check_prefix cuda-$cuda
    done
    cuda-OFF/bin/samebits check --quick
}

package_gcc() { CC=gcc package_with_compiler; }

package_clang() {
    need_system_packages 'command -v clang' clang
    CC=clang package_with_compiler
}

package_subdirectory() {
    clone_head source
    cmake -S packages/parent -B parent -G Ninja "$(dlpack_option)" -DSAMEBITS_CUDA=OFF \
        -DSAMEBITS_FOLDER="$PWD/source"
    cmake --build parent
    cmake --install parent --prefix "$PWD/unwanted"
    expect_output '' find . -name unwanted -o -name compile_commands.json
    rm -rf source
    expect_consumer parent/app
    expect_main_job parent/samebits/samebits
    parent/samebits/samebits check --quick max nanmean logsumexp clip --dtype float32,float64
}

package_git() {
    need_system_packages has_python_headers python3-dev
    clone_head source
    check_environment "git+file://$PWD/source" --config-settings=cmake.define.SAMEBITS_CUDA=OFF
}

# make_distributions [BUILD_OPTION...]: by default the sdist, and a wheel from that, into made/.
make_distributions() {
    need_system_packages has_python_headers python3-dev
    need_python_packages packages
    clone_head source
    "$venv/bin/python" -m build "$@" --outdir made source
    rm -rf source
}

package_sdist() {
    make_distributions --sdist
    check_environment made/*.tar.gz --no-cache-dir --config-settings=cmake.define.SAMEBITS_CUDA=OFF
}

package_wheel() {
    make_distributions
    "$venv/bin/auditwheel" show made/*.whl
    PATH=$venv/bin:$PATH auditwheel repair --wheel-dir tagged made/*.whl
    check_environment tagged/*.whl
    expect_cuda ON env/bin/samebits
    expect_output '' find env -name samebits.libs # auditwheel found no library to bundle.
    rm -f "$root"/dist/samebits-*
    mkdir -p "$root/dist"
    cp made/*.tar.gz tagged/*.whl "$root/dist"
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

# test_packages [PART...]
test_packages() {
    local part
    (($#)) || set -- "${package_parts[@]}"
    for part; do
        if [[ " ${package_parts[*]} " != *" $part "* ]]; then
            echo "tools/dev: no part is named '$part'; there are: ${package_parts[*]}" >&2
            exit 2
        fi
    done
    need_build_tools
    for part; do
        (
            SECONDS=0
            scratch=$(mktemp -d)
            trap 'rm -rf --one-file-system "$scratch"' EXIT
            cd "$scratch" || exit
            cp -r "$root/tests/packages" "$root/examples/nan_row.npy" .
            "package_$part"
            echo "test-packages: $part passed in $SECONDS s"
        )
    done
}
