#!/usr/bin/env python3
"""Runs a built Khronos OpenCL CTS on the first device that the ICD loader offers, and keeps the results.

A test is named SUITE/SUB-TEST, or SUITE:VARIANT/SUB-TEST where a suite runs with several sets of arguments.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import judge
import pool
import results
from suites import EFFORTS, SUITES, VECTOR_WIDTHS, Suite, conversion_groups

OFFLINE_COMPILER = Path(__file__).resolve().with_name("offline_compiler.py")


def suite_matches(suite: str, pattern: str) -> bool:
    wanted = pattern.partition("/")[0]
    return fnmatchcase(suite, wanted) or fnmatchcase(suite.partition(":")[0], wanted)


def matches(test: str, patterns: list[str]) -> bool:
    suite, _, name = test.partition("/")
    return any(suite_matches(suite, each) and fnmatchcase(name, each.partition("/")[2] or "*") for each in patterns)


def command(executable: Path, arguments: list[str], tests: Sequence[str]) -> list[str]:
    place = arguments.index("{tests}") if "{tests}" in arguments else len(arguments)
    arguments = [argument.format(folder=executable.parent) for argument in arguments if argument != "{tests}"]
    return [str(executable), *arguments[:place], *map(judge.short_name, tests), *arguments[place:]]


def suite_jobs(suite: Suite, executable: Path, options: argparse.Namespace) -> Iterator[pool.Job]:
    label, arguments = suite.name, suite.arguments(options.effort)
    if options.compilation_mode != "online":
        label += f":{options.compilation_mode}"
        offline = ["--compilation-mode", options.compilation_mode, "--compilation-program", str(OFFLINE_COMPILER)]
        arguments = [*offline, "--disable-spirv-validation", *arguments]

    def selected(names: list[str]) -> list[str]:
        tests = [f"{label}/{name}" for name in names]
        return [test for test in tests if matches(test, options.patterns) and not matches(test, options.exclude)]

    if suite.name == "conversions":
        for index, group in enumerate(conversion_groups()):
            width = [VECTOR_WIDTHS[index % len(VECTOR_WIDTHS)]] if options.effort == "quick" else []
            if tests := selected(group):
                yield pool.Job(
                    tests, partial(command, executable, arguments + width), judge.conversions, options.effort
                )
        return
    listed = subprocess.run([executable, "--list"], capture_output=True, text=True, check=True).stdout
    names = [name for name in re.findall(r"(?m)^\t(\S+)$", listed) if re.fullmatch(suite.only, name)]
    if options.effort != "full":
        names = [name for name in names if not re.fullmatch(suite.full_only, name)]
    # A result names the effort only where that changed what ran.
    effort = next(each for each in EFFORTS[::-1] if suite.arguments(each) == suite.arguments(options.effort))
    tests = selected(names)
    for start in range(0, len(tests), options.share):
        sharing = tests[start : start + options.share]
        yield pool.Job(sharing, partial(command, executable, arguments), partial(judge.sub_test, suite), effort)


def find_jobs(options: argparse.Namespace) -> list[pool.Job]:
    built = {path.name: path for path in options.cts.resolve().rglob("test_*") if path.is_file()}
    jobs: list[pool.Job] = []
    for suite in SUITES:
        if any(suite_matches(suite.name, pattern) for pattern in options.patterns):
            name = f"test_{suite.executable or suite.name}"
            if name in built:
                jobs += suite_jobs(suite, built[name], options)
            else:
                print(f"warning: {suite.name} is left out, as there is no {name} under {options.cts}", file=sys.stderr)
    for pattern in options.patterns:
        if not any(matches(test, [pattern]) for job in jobs for test in job.tests):
            sys.exit(f"error: '{pattern}' selects no test")
    return jobs


def report_differences(device: str, found: results.Results) -> None:
    differences = results.differences(results.load(results.stored_file(device)), found)
    print(f"Against the results stored for {device}:", *(differences or ["no difference"]), sep="\n  ")


def run(options: argparse.Namespace) -> bool:
    if options.update and not options.device:
        sys.exit("error: --update needs --device")
    found, good = pool.run(find_jobs(options), options)
    if options.device:
        report_differences(options.device, found)
    if options.update:
        results.store(options.device, found)
    return good


def merge(options: argparse.Namespace) -> bool:
    found = results.load(options.file)
    if not found:
        sys.exit(f"error: {options.file} holds no results")
    report_differences(options.device, found)
    results.store(options.device, found)
    return True


def table(_: argparse.Namespace) -> bool:
    print(results.markdown_table({path.stem: results.load(path) for path in sorted(results.STORED.glob("*.tsv"))}))
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    actions = parser.add_subparsers(dest="name", required=True)

    running = actions.add_parser("run", help="run tests")
    running.set_defaults(action=run)
    running.add_argument("cts", type=Path, help="a folder with the CTS's executables somewhere under it")
    running.add_argument("patterns", nargs="*", default=["*"], help="SUITE or SUITE/SUB-TEST, with shell wildcards")
    running.add_argument("-x", "--exclude", action="append", default=[], help="a pattern of tests to leave out")
    running.add_argument("--effort", choices=EFFORTS, default="reduced", help="how much is tested (default reduced)")
    running.add_argument("--compilation-mode", choices=("online", "binary", "spir-v"), default="online")
    running.add_argument("--share", type=int, default=1, metavar="N", help="sub-tests in one process (default 1)")
    running.add_argument("--device", help="report what differs from results/DEVICE.tsv")
    running.add_argument("--update", action="store_true", help="merge the results into that file")
    pool.add_arguments(running, "target/cts", timeout=300)

    merging = actions.add_parser("merge", help="merge the results.tsv of a run into results/DEVICE.tsv")
    merging.set_defaults(action=merge)
    merging.add_argument("device")
    merging.add_argument("file", type=Path)

    actions.add_parser("table", help="print the stored counts as Markdown").set_defaults(action=table)

    # Only an action's own parser can take options between its positional arguments.
    options = actions.choices[parser.parse_known_args()[0].name].parse_intermixed_args(sys.argv[2:])
    return 0 if options.action(options) else 1


if __name__ == "__main__":
    sys.exit(main())
