"""Runs test processes in parallel, with time limits, progress, logs of failures and resumption."""

import argparse
import contextlib
import math
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

import results
from results import Results, Status, Verdict

# A test that floods its output is judged by, and logged as, the start and the end of it.
KEPT_BYTES = 1 << 19
CUT = "\n[the middle of the output is left out]\n"


@dataclass(frozen=True)
class Job:
    """Tests that share a process. Each that fails there is run again alone."""

    tests: Sequence[str]
    command: Callable[[Sequence[str]], list[str]]
    # Is given one test, all the tests, and the output and the exit status of a process that ended by itself.
    judge: Callable[[str, Sequence[str], str, int], Verdict]
    effort: str = ""


def add_arguments(parser: argparse.ArgumentParser, out: str, timeout: float) -> None:
    parser.add_argument("--out", type=Path, default=Path(out), help=f"folder for results and logs (default {out})")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="processes at once")
    parser.add_argument("--timeout", type=float, default=timeout, help=f"seconds for a process (default {timeout})")
    parser.add_argument("--budget", type=float, default=math.inf, help="seconds for the whole run")
    parser.add_argument("--resume", action="store_true", help="leave out the tests that have a result in --out")
    parser.add_argument("--retry", action="store_true", help="like --resume, but run the failed ones again")
    parser.add_argument("--quiet", action="store_true", help="print progress for failures only")
    parser.add_argument("--list", action="store_true", help="print the selected tests' commands, and run nothing")


def read_ends(path: Path) -> str:
    with path.open("rb") as file:
        kept = file.read(KEPT_BYTES)
        if path.stat().st_size > 2 * KEPT_BYTES:
            file.seek(-KEPT_BYTES, os.SEEK_END)
            kept += CUT.encode()
        return (kept + file.read()).decode(errors="replace")


class Pool:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.deadline = time.monotonic() + options.budget
        self.stopping = threading.Event()

    def out_of_time(self) -> bool:
        return self.stopping.is_set() or time.monotonic() > self.deadline

    def execute(self, command: list[str]) -> tuple[int | None, str]:
        """Gives the exit status, or None where the process had to be stopped, and the output."""
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "output")
            with log.open("wb") as output:
                process = subprocess.Popen(
                    command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
                )
            limit = time.monotonic() + self.options.timeout
            while process.returncode is None and time.monotonic() < limit and not self.out_of_time():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
            status = process.poll()
            if status is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            return status, read_ends(log)

    def verdict(self, job: Job, test: str, output: str, status: int | None) -> Verdict:
        if status is None:
            return Verdict(Status.TIMEOUT, f"no end in {self.options.timeout:g} s")
        if status < 0:
            return Verdict(Status.CRASH, signal.strsignal(-status) or f"signal {-status}")
        return job.judge(test, job.tests, output, status)

    def log_of(self, test: str) -> Path:
        return Path(self.options.out, "logs", test.replace("/", ".") + ".log")

    def attempt(self, job: Job) -> tuple[Results, float]:
        """Gives the verdicts, or none where the budget ran out first, and the seconds taken."""
        if self.out_of_time():
            return {}, 0
        start, command = time.monotonic(), job.command(job.tests)
        status, output = self.execute(command)
        if status is None and self.out_of_time():
            return {}, 0
        verdicts = {test: replace(self.verdict(job, test, output, status), effort=job.effort) for test in job.tests}
        if status != 0 and len(job.tests) > 1:
            print(f"the process that {job.tests[0]} shares ended with {status or 'a time-out'}", flush=True)
            self.log_of(job.tests[0] + ".shared").write_text(f"$ {' '.join(command)}\n{output}")
            # Those that it had seen through need not run again.
            alone = {test: replace(job.judge(test, job.tests, output, 0), effort=job.effort) for test in job.tests}
            verdicts |= {test: verdict for test, verdict in alone.items() if verdict.status == Status.PASS}
        for test, verdict in verdicts.items():
            log = self.log_of(test)
            log.unlink(missing_ok=True)
            if verdict.status.failed and len(job.tests) == 1:
                log.write_text(f"$ {' '.join(command)}\n{output}")
        return verdicts, time.monotonic() - start

    def run(self, jobs: list[Job], record: Callable[[str, Verdict, float], None]) -> None:
        with ThreadPoolExecutor(self.options.jobs) as executor:
            try:
                pending = {executor.submit(self.attempt, job): job for job in jobs}
                while pending:
                    for future in wait(pending, return_when=FIRST_COMPLETED).done:
                        job = pending.pop(future)
                        verdicts, seconds = future.result()
                        for test, verdict in verdicts.items():
                            if verdict.status.failed and len(job.tests) > 1:
                                alone = replace(job, tests=[test])
                                pending[executor.submit(self.attempt, alone)] = alone
                            else:
                                record(test, verdict, seconds / len(job.tests))
            finally:
                self.stopping.set()


def run(jobs: list[Job], options: argparse.Namespace) -> tuple[Results, bool]:
    """Gives the results of the jobs' tests, and whether every one of them has passed or been skipped."""
    if options.list:
        for job in jobs:
            print(" ".join(job.command(job.tests)))
        return {}, True
    Path(options.out, "logs").mkdir(parents=True, exist_ok=True)
    journal_path = Path(options.out, "results.tsv")
    selected = {test for job in jobs for test in job.tests}
    earlier = results.load(journal_path) if options.resume or options.retry else {}
    done = {
        test: verdict
        for test, verdict in earlier.items()
        if test in selected and not (options.retry and verdict.status.failed)
    }
    left = [replace(job, tests=[test for test in job.tests if test not in done]) for job in jobs]

    # A caller's time limit then stops the test processes too, which are in sessions of their own.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with journal_path.open("a", buffering=1) as journal, contextlib.suppress(KeyboardInterrupt):

        def record(test: str, verdict: Verdict, seconds: float) -> None:
            done[test] = verdict
            journal.write(results.line(test, verdict))
            if verdict.status.failed or not options.quiet:
                print(f"[{len(done)}/{len(selected)}] {verdict.status:7} {seconds:5.1f} s  {test}", flush=True)

        Pool(options).run([job for job in left if job.tests], record)
    if missing := len(selected) - len(done):
        print(f"{missing} tests were not run; --resume goes on with them")
    return done, results.summarise(done) and not missing
