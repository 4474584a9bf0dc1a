"""Times contenders in turn, round after round, and spends little on the hopeless ones."""

import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

ENOUGH_SECONDS = 0.25  # a contender that has used this much gets no more samples
POOL_PAUSE_SECONDS = 0.025  # for a pool of threads to stop spinning; PyTorch's takes about 13 ms
# A contender leaves once it is this many times slower than the best of its side.
HOPELESS_BY_ROUND = (3.0, 1.5, 1.25, 1.25, 1.25)


def thread_limits(threads: int) -> dict[str, str]:
    """Variables of the environment, which each library reads when it is imported."""
    libraries = ("SAMEBITS", "OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "NUMBA_NUM")
    return {f"{library}_THREADS": str(threads) for library in libraries}


def pause_between_samples(device: str, threads: int) -> float:
    return POOL_PAUSE_SECONDS if device == "cpu" and threads > 1 else 0.0


def limit_threads(threads: int) -> None:
    """Gives every contender in this process the same cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ.update(thread_limits(threads))


@dataclass
class Contender:
    name: str
    side: str  # contenders of one side are rivals, and only the fastest of them counts
    call: Callable[..., Any]
    wait: Callable[[Any], object]  # returns once the device has produced this result
    samples: list[float] = field(default_factory=list)
    ulps: float | None = None
    calls_per_sample: int = 1

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)

    def time_once(self) -> tuple[float, Any]:
        start = time.perf_counter()
        result = self.call()
        self.wait(result)
        return time.perf_counter() - start, result

    def time_calls(self, count: int) -> float:
        """Seconds per call. Calls are queued back to back, with one wait at the end."""
        call = self.call
        start = time.perf_counter()
        for _ in range(count - 1):
            call()
        self.wait(call())
        return (time.perf_counter() - start) / count

    def calibrate(self, sample_seconds: float) -> None:
        """Follows a first call. Leaves a sample if that takes a single call."""
        seconds = self.time_calls(1)
        if seconds >= sample_seconds:
            self.samples.append(seconds)
            return
        if seconds < sample_seconds / 50:  # mostly the wait, so far
            seconds = self.time_calls(20)
        if seconds < sample_seconds / 2000:  # still mostly the timing itself
            seconds = self.time_calls(200)
        self.calls_per_sample = math.ceil(sample_seconds / seconds)


@dataclass
class LoopInC(Contender):
    """Its `call` takes a count, which is 1 by default."""

    clock: Callable[[], float] = time.perf_counter

    def time_calls(self, count: int) -> float:
        start = self.clock()
        self.wait(self.call(count))
        return (self.clock() - start) / count


def race(contenders: list[Contender], sample_seconds: float, pause: float) -> None:
    """Fills in the samples, each of as many calls as take about `sample_seconds`.

    `pause` lets the last contender's spinning threads go to sleep.
    """
    for contender in contenders:
        if not contender.samples:
            contender.calibrate(sample_seconds)
    for hopeless in HOPELESS_BY_ROUND:
        for contender in contenders:
            if contender.samples:
                rivals = [c.seconds for c in contenders if c.side == contender.side and c.samples]
                spent = sum(contender.samples) * contender.calls_per_sample
                if min(contender.samples) > hopeless * min(rivals) or spent > ENOUGH_SECONDS:
                    continue
            if pause:
                time.sleep(pause)
            contender.samples.append(contender.time_calls(contender.calls_per_sample))
