#!/usr/bin/env python3
"""Runs piglit's OpenCL program tests on the first device that the ICD loader offers.

A test is named by its path under piglit's tests/cl/program or generated_tests/cl, less the suffix.
"""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pool
from results import Status, Verdict

ROOTS = ("tests/cl/program", "generated_tests/cl")
HERE = Path(__file__).parent


def listed_patterns(name: str) -> list[str]:
    """The first word of each line of a list, apart from comments."""
    return re.findall(r"(?m)^[^#\s]+", (HERE / name).read_text())


def judge(_test: str, _tests: Sequence[str], output: str, status: int) -> Verdict:
    said = [line for line in output.splitlines() if line.strip() and not line.startswith(("#", "PIGLIT"))]
    if status == 0 and '"result": "pass"' in output:
        return Verdict(Status.PASS)
    if status == 0 and '"result": "skip"' in output:
        return Verdict(Status.SKIP, said[0] if said else "the test gave no reason")
    complaints = (line for line in said if re.search(r"(?i)error|fail|could not", line))
    return Verdict(Status.FAIL, next(complaints, f"exit status {status}"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("piglit", type=Path, help="piglit's folder, which holds bin, lib and tests")
    parser.add_argument("patterns", nargs="*", default=["*"], help="test names, with shell wildcards")
    parser.add_argument("--quick", action="store_true", help="run only the tests of piglit-quick.txt")
    pool.add_arguments(parser, "target/piglit", timeout=120)
    options = parser.parse_intermixed_args()

    folder = options.piglit.resolve()
    files = {
        str(path.relative_to(folder / root).with_suffix("")): path
        for root in ROOTS
        for path in sorted((folder / root).rglob("*"))
        if path.suffix in (".cl", ".program_test")
    }
    patterns = listed_patterns("piglit-quick.txt") if options.quick else options.patterns
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in files):
            sys.exit(f"error: '{pattern}' selects no test under {folder}")
    excluded = listed_patterns("piglit-excluded.txt")
    names = [
        name
        for name in files
        if any(fnmatchcase(name, each) for each in patterns) and not any(fnmatchcase(name, each) for each in excluded)
    ]

    # The tester looks for its libraries only where the package installs them.
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(folder / "lib"), os.environ.get("LD_LIBRARY_PATH")]))

    def command(tests: Sequence[str]) -> list[str]:
        return [str(folder / "bin/cl-program-tester"), str(files[tests[0]])]

    _, good = pool.run([pool.Job([name], command, judge) for name in names], options)
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
