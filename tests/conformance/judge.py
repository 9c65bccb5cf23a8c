"""Reads the output of a CTS process. Its own "pass" is not enough: it says that when it ran nothing, too."""

import re
from collections.abc import Sequence

from pool import CUT
from results import Status, Verdict
from suites import SILENT_SKIPS, Suite

# What a sub-test says when it returns early and lets the harness count a pass.
GAVE_UP = re.compile(r"(?i)skip|(cl_\w+|extension|images?|device).* (not|n't) support|test (is )?not run")
COMPLAINT = re.compile(r"(?i)error|fail|mismatch|panicked")
END_OF_HEADER = re.compile(r"(?s).*sizeof\( void\*\) = \d+  \(device\)\n")
# What the driver tells the context's callback when a test makes a bad call on purpose.
DRIVER_MESSAGE = re.compile(r"(?m)^cl[A-Z]\w+: .* \(error -\d+\)\n")
BANNER = re.compile(r"\*|-+$|=+$")


def short_name(test: str) -> str:
    return test.partition("/")[2]


def lines_of(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not BANNER.match(line)]


def failure(output: str, status: int) -> Verdict:
    complaints = (line for line in lines_of(END_OF_HEADER.sub("", output, 1)) if COMPLAINT.search(line))
    # A source file's folder says only where the CTS was built.
    return Verdict(Status.FAIL, re.sub(r"/\S*/", "", next(complaints, f"exit status {status}")))


def skip(suite: Suite, name: str, said: list[str]) -> Verdict:
    reasons = [line for line in said if GAVE_UP.search(line)] or said
    if reasons:
        return Verdict(Status.SKIP, reasons[-1])
    feature = next((needed for part, needed in SILENT_SKIPS.items() if part in name), suite.feature)
    return Verdict(Status.SKIP, f"needs {feature}" if feature else "the test gave no reason")


def section(output: str, name: str, tests: Sequence[str]) -> str | None:
    """What one sub-test printed, if it ran and something follows it."""
    names = "|".join(re.escape(short_name(test)) for test in tests if short_name(test) != name) or "(?!)"
    found = re.search(rf"(?ms)^{re.escape(name)}\.\.\.\n(.*?)^(({names})\.\.\.$|PASSED [^\n]*tests?\.$)", output)
    # The cut may hide where this sub-test ends and another starts.
    return found[1] if found and not (CUT in found[1] and len(tests) > 1) else None


def sub_test(suite: Suite, test: str, tests: Sequence[str], output: str, status: int) -> Verdict:
    name = short_name(test)
    if status:
        return failure(output, status)
    output = DRIVER_MESSAGE.sub("", output)
    before, skipped_all, _ = output.partition("Test skipped while initialization")
    if skipped_all:
        return skip(suite, name, lines_of(END_OF_HEADER.sub("", before, 1)))
    if (body := section(output, name, tests)) is None:
        return Verdict(Status.EMPTY, "the process ended without a verdict")
    said, passed, _ = body.rpartition(f"{name} passed\n")
    if not passed:
        return skip(suite, name, lines_of(body.replace(f"{name} test not supported\n", "")))
    if lines_of(said) and all(GAVE_UP.search(line) for line in lines_of(said)):
        return skip(suite, name, lines_of(said))
    if suite.executable == "bruteforce" and name != "math_edge_cases" and not re.search(r"Wimp pass|\bpassed", said):
        if suite.name.endswith(":half"):
            return Verdict(Status.SKIP, "needs cl_khr_fp16, and a function that has a half form")
        return Verdict(Status.EMPTY, "no precision was tested")
    return Verdict(Status.PASS)


def conversions(test: str, tests: Sequence[str], output: str, status: int) -> Verdict:
    if status:
        return failure(output, status)
    if len(re.findall(r"(?m)^\t(Wimp pass|passed)$", output)) == len(tests):
        return Verdict(Status.PASS)
    if len(tests) > 1:
        return Verdict(Status.EMPTY, "some of the cases were not run")
    # The suite passes over a case in silence only when the device lacks one of its types.
    lacks_double = "Has Double? NO" in output
    if "FAILED" not in output and "double" in test and lacks_double:
        return Verdict(Status.SKIP, "needs cl_khr_fp64")
    if "FAILED" not in output and "half" in test:
        return Verdict(Status.SKIP, "needs cl_khr_fp16")
    return Verdict(Status.EMPTY, "the case was not run")
