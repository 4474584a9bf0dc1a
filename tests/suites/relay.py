"""Calls a library built for another processor, through programs/relay.c under an emulator."""

import atexit
import ctypes
import functools
import os
import shlex
import struct
import subprocess
from typing import Any

from c_abi import Call, Library  # which puts ctypes_abi on the path
from ctypes_abi import TENSOR, Needs, RefusedError

COMMAND = shlex.split(os.environ.get("SAMEBITS_TEST_RELAY", ""))
BACKENDS = ["neon", "scalar"]


@functools.cache
def relay() -> subprocess.Popen[bytes]:
    process = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(process.communicate)
    return process


class RelayedCall(Call):
    """`setting` picks from those of tests/support/setting.c, and wraps. 0 is the default mode."""

    def __init__(self, library: Library, backend: str, setting: int = 0) -> None:
        super().__init__(library, backend)
        self.setting = setting

    def _ask(self, name: str, arguments: Any) -> bytes:
        names = name.encode(), self.backend.encode()
        request = [struct.pack("32s16sii", *names, self.setting, len(arguments))]
        for value in arguments:
            request.append(bytes(value))
            if value.type == TENSOR:
                tensor, memory = self.tensors[value.payload]
                lists = [each for each in (tensor.shape, tensor.strides) if each]
                request += [
                    bytes(tensor),
                    *(ctypes.string_at(each, 8 * tensor.ndim) for each in lists),
                ]
                request += [struct.pack("q", memory.size), memory.tobytes()]
        process = relay()
        assert process.stdin and process.stdout
        process.stdin.write(b"".join(request))
        process.stdin.flush()
        head = process.stdout.read(16)
        assert head, f"the relay ended with status {process.wait()}"
        status, size = struct.unpack("qq", head)
        reply: bytes = process.stdout.read(size)
        if status:
            raise RefusedError(reply.decode())
        return reply

    def _query(self, name: str, arguments: Any) -> Any:
        return Needs.from_buffer_copy(self._ask(name, arguments))

    def _call(self, name: str, arguments: Any, output_count: int) -> bytes:
        return self._ask(name, arguments)
