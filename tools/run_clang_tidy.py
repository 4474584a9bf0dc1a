"""Runs clang-tidy on the C sources of a configured build folder.

The build compiles some sources dozens of times with different macros. Linting each of those would
take too long, so a source is linted once, or once for each fold or function that it holds.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# The flags that change what the code means or what is warned of. Others may be GCC's alone.
KEPT_PREFIXES = ("-D", "-U", "-I", "-W", "-m", "-std=", "-pthread")
KEPT_WITH_VALUE = ("-isystem", "-include")
# The flags that name the header of a fold or a function.
BODY_PREFIXES = ("-DFOLD_HEADER", "-DFUNCTION_HEADER")
# How many states the analyzer explores in one function. Its default of 225000 is most of the time
# of a whole lint, and a test's assertion macros would use all of them.
SOURCE_STATES, TEST_STATES = 75000, 15000
TESTS = Path(__file__).resolve().parents[1] / "tests"


@dataclass(frozen=True)
class Job:
    source: Path
    directory: Path
    flags: list[str]

    @property
    def body(self) -> str:
        return next((flag for flag in self.flags if flag.startswith(BODY_PREFIXES)), "")


def flags_for_clang(command: str) -> list[str]:
    flags = ["-Wno-unknown-warning-option"]
    words = iter(shlex.split(command))
    for word in words:
        if word in KEPT_WITH_VALUE:
            flags += [word, next(words)]
        elif word.startswith(KEPT_PREFIXES):
            flags.append(word)
    return flags


def distinct_jobs(build: Path) -> list[Job]:
    """Of a source's variants, takes the one with the most flags: the widest instruction set."""
    jobs = [
        Job(Path(entry["file"]), Path(entry["directory"]), flags_for_clang(entry["command"]))
        for entry in json.loads((build / "compile_commands.json").read_text())
    ]
    jobs.sort(key=lambda job: len(job.flags))
    return list(
        {
            (job.source, job.body): job
            for job in jobs
            if job.source.suffix == ".c" and build not in job.source.resolve().parents
        }.values()
    )


def passes(job: Job) -> bool:
    states = TEST_STATES if TESTS in job.source.resolve().parents else SOURCE_STATES
    budget = ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={states}"]
    done = subprocess.run(
        ["clang-tidy", "--quiet", str(job.source), "--", *job.flags, *budget],
        cwd=job.directory,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        print(f"{job.source} {job.body}\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    jobs = distinct_jobs(parser.parse_args().build.resolve())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(passes, jobs))
    print(f"clang-tidy: {clean} of {len(jobs)} compilations are clean")
    return 0 if jobs and clean == len(jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
