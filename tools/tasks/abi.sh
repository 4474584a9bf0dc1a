# shellcheck shell=bash disable=SC2154
# Part of tools/dev: holds the public surface to tests/abi/records, or with `record` rewrites them.

need_abi_tools() { need_system_packages 'command -v abidw' abigail-tools; }

abi() {
    need_abi_tools
    configure_hosts >&2
    build_python
    with_package "$root/tests/abi/guard.py" "$@"
    (($#)) || with_package -m pytest --quiet "$root/tests/abi"
}
