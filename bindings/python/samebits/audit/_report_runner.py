"""Audits one target in child processes, and replaces a child that crashes or hangs.

A reproducer is kept only if it reproduces in another child than the one that wrote it.
"""

import asyncio
import contextlib
import json
import os
import signal
import socket
import sys
import tempfile
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import IO, Any

import samebits

from ._model import Finding
from ._report import Failure, Run, Status

Pair = tuple[str, str]

LONGEST_MESSAGE = 2**28
LAST_WORDS_BYTES = 300
# Importing a framework may take far longer than the time that a user allows an op.
LEAST_SECONDS_TO_OPEN = 60
SECONDS_TO_EXIT = 2


@dataclass(frozen=True)
class Request:
    """What the user asked to have audited, and within what limits."""

    ops: list[str]  # empty for the target's own choice
    dtypes: list[str]  # likewise
    timeout: float  # seconds for one op and type
    processes: int

    def select(self, defaults: list[Pair]) -> list[Pair]:
        """The pairs to audit. What the user names is tried even if the target would omit it."""
        pairs = []
        for op in self.ops or dict.fromkeys(op for op, _ in defaults):
            dtypes = self.dtypes or [dtype for of, dtype in defaults if of == op] or ["float32"]
            pairs += [(op, dtype) for dtype in dtypes if dtype in samebits.describe(op)["dtypes"]]
        return pairs


class Lost(Exception):
    """The child gave no answer, and will give no more."""

    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status: Status = status


@dataclass
class Child:
    process: asyncio.subprocess.Process
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    output: IO[bytes]

    async def ask(self, question: Pair | str, timeout: float) -> Any:
        self.writer.write(json.dumps(question).encode() + b"\n")
        return await self.receive(timeout)

    async def receive(self, timeout: float) -> Any:
        # The exit is watched too, since a process that the target forked keeps the socket open.
        line = asyncio.create_task(self.reader.readline())
        ended = asyncio.create_task(self.process.wait())
        try:
            async with asyncio.timeout(timeout):
                await asyncio.wait([line, ended], return_when=asyncio.FIRST_COMPLETED)
                if line.done() and not line.exception() and line.result().endswith(b"\n"):
                    return json.loads(line.result())
                raise Lost("crashed", self._cause_of_death(await ended))
        except TimeoutError:
            raise Lost("hung", f"no answer in {timeout:g} s") from None
        finally:
            line.cancel()
            ended.cancel()

    async def dismiss(self) -> None:
        """Gives the target a moment to remove its temporary files."""
        self.writer.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), SECONDS_TO_EXIT)

    def _cause_of_death(self, status: int) -> str:
        cause = f"exit status {status}"
        if status < 0:
            cause = f"signal {-status} ({signal.strsignal(-status)})"
        self.output.seek(max(0, os.fstat(self.output.fileno()).st_size - LAST_WORDS_BYTES))
        lines = self.output.read().decode(errors="replace").strip().splitlines()
        return f"{cause}; its last output: {lines[-1].strip()}" if lines else cause


@contextlib.asynccontextmanager
async def _start(target: str, device: str) -> AsyncIterator[Child]:
    """The child leads a process group, so the compilers that it starts end with it."""
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as output:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", f"{__package__}._report_child"),
            *(str(theirs.fileno()), target, device),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        try:
            theirs.close()
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=LONGEST_MESSAGE)
            with contextlib.closing(writer):
                yield Child(process, reader, writer, output)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


def _withdraw(finding: Finding, reason: str) -> None:
    finding["summary"] += f" {reason}"
    finding["reproducer"] = ""


class _Audit:
    """The state that the children of one target share."""

    def __init__(self, run: Run, request: Request, progress: Callable[[str], None]) -> None:
        self.run, self.request, self.progress = run, request, progress
        self.opened = False
        self.pairs: list[Pair] = []
        self.waiting: deque[Pair] = deque()
        self.unconfirmed: deque[Finding] = deque()
        self.why_closed = Lost("skipped", "")

    async def work(self) -> None:
        await self._audit()
        await self._confirm()

    async def _audit(self) -> None:
        """Keeps one child busy until nothing waits, or the target does not open."""
        while not self.opened or self.waiting:
            async with _start(self.run["target"], self.run["device"]) as child:
                try:
                    await self._open(child)
                except Lost as lost:
                    self.why_closed = lost
                    return
                await self._drain(child)

    async def _confirm(self) -> None:
        """Runs the reproducers that wait, in a child that has audited nothing."""
        while self.unconfirmed:
            finding = self.unconfirmed.popleft()
            async with _start(self.run["target"], self.run["device"]) as child:
                try:
                    await self._open(child)
                    while True:
                        self.progress(f"reproducing {finding['id']}")
                        if not await child.ask(finding["reproducer"], self.request.timeout):
                            _withdraw(finding, "It varies between runs: a second did not show it.")
                        if not self.unconfirmed:
                            break
                        finding = self.unconfirmed.popleft()
                    await child.dismiss()
                except Lost as lost:
                    _withdraw(finding, f"A second run gave no answer ({lost.status}: {lost}).")

    def finish(self) -> None:
        if not self.opened or self.waiting:
            self._fail(("", ""), self.why_closed)
        for pair in self.waiting:
            self._fail(pair, Lost("skipped", "the target did not open again"))
        place = {pair: index for index, pair in enumerate(self.pairs)}
        self.run["cells"].sort(key=lambda cell: place[cell["op"], cell["dtype"]])
        self.run["failures"].sort(key=lambda each: place.get((each["op"], each["dtype"]), -1))

    async def _open(self, child: Child) -> None:
        hello = await child.receive(max(self.request.timeout, LEAST_SECONDS_TO_OPEN))
        if "missing" in hello:
            raise Lost("missing", hello["missing"])
        if not self.opened:
            self.opened = True
            self.run["version"] = hello["version"]
            self.pairs = self.request.select([(op, dtype) for op, dtype in hello["pairs"]])
            self.waiting.extend(self.pairs)

    async def _drain(self, child: Child) -> None:
        while self.waiting:
            op, dtype = pair = self.waiting.popleft()
            self.progress(f"{len(self.pairs) - len(self.waiting)}/{len(self.pairs)} {op} {dtype}")
            try:
                cell = await child.ask(pair, self.request.timeout)
            except Lost as lost:
                self._fail(pair, lost)
                # The op's other types would most likely cost the whole timeout each.
                while lost.status == "hung" and self.waiting and self.waiting[0][0] == op:
                    self._fail(self.waiting.popleft(), Lost("skipped", f"it hung on {dtype}"))
                return
            self.run["cells"].append(cell)
            self.unconfirmed.extend(cell["findings"])
        await child.dismiss()

    def _fail(self, pair: Pair, lost: Lost) -> None:
        op, dtype = pair
        parts = (self.run["target"], self.run["device"], op, dtype, lost.status)
        name = "/".join(filter(None, parts))
        failure = Failure(id=name, op=op, dtype=dtype, status=lost.status, detail=str(lost))
        self.run["failures"].append(failure)


def audit_target(
    target: str, device: str, request: Request, progress: Callable[[str], None]
) -> Run:
    """Calls `progress` with a few words as each step begins."""
    run = Run(target=target, device=device, version="", seconds=0, cells=[], failures=[])
    audit = _Audit(run, request, progress)

    async def work_side_by_side() -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(request.processes):
                group.create_task(audit.work())

    start = time.monotonic()
    progress("starting")
    asyncio.run(work_side_by_side())
    audit.finish()
    run["seconds"] = round(time.monotonic() - start, 1)
    return run
