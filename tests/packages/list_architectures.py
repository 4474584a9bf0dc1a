"""Prints the GPUs that the CUDA kernels in some programs or libraries were compiled for.

usage: list_architectures.py CUOBJDUMP FILE...

Kernels that agree share a line, so a build that is the same throughout prints one.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# A fatbin starts with a magic number, its version, its header's size and the size of the rest.
FATBIN_HEADER = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00(.{8})", re.DOTALL)


def fatbins_in(path: Path) -> Iterator[bytes]:
    """They are embedded as plain data, where cuobjdump does not look."""
    data = path.read_bytes()
    for header in FATBIN_HEADER.finditer(data):
        yield data[header.start() : header.end() + int.from_bytes(header[1], "little")]


def describe(fatbin: bytes, cuobjdump: str) -> str:
    with tempfile.NamedTemporaryFile(suffix=".fatbin") as file:
        Path(file.name).write_bytes(fatbin)
        command = [cuobjdump, "--list-elf", "--list-ptx", file.name]
        listing = subprocess.check_output(command, text=True)
    machine_code, ptx = (
        " ".join(sorted(re.findall(rf"\.sm_(\d+)a?\.{suffix}", listing), key=int))
        for suffix in ("cubin", "ptx")
    )
    return f"machine code for {machine_code}, PTX for {ptx}"


if __name__ == "__main__":
    fatbins = [fatbin for name in sys.argv[2:] for fatbin in fatbins_in(Path(name))]
    print(*sorted({describe(fatbin, sys.argv[1]) for fatbin in fatbins}), sep="\n")
