"""Verdicts of tests, and the tab-separated files that keep them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

STORED = Path(__file__).parent / "results"


class Status(StrEnum):
    PASS = "pass"
    SKIP = "skip"
    FAIL = "fail"
    CRASH = "crash"
    TIMEOUT = "timeout"
    # The test claimed to pass, but checked nothing and named no absent feature.
    EMPTY = "empty"

    @property
    def failed(self) -> bool:
        return self not in (Status.PASS, Status.SKIP)


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str = ""
    effort: str = ""


Results = dict[str, Verdict]


def line(name: str, verdict: Verdict) -> str:
    reason = " ".join(verdict.reason.split())[:160]
    return f"{name}\t{verdict.status}\t{verdict.effort}\t{reason}".rstrip() + "\n"


def load(path: Path) -> Results:
    """Reads a results file, which need not exist. A later line for a test overrides an earlier one."""
    results = {}
    for text in path.read_text().splitlines() if path.exists() else []:
        name, status, effort, reason, *_ = [*text.split("\t"), "", ""]
        results[name] = Verdict(Status(status), reason, effort)
    return results


def stored_file(device: str) -> Path:
    return STORED / f"{device}.tsv"


def store(device: str, results: Results) -> None:
    """Merges results into those kept for a device."""
    merged = load(stored_file(device)) | results
    STORED.mkdir(exist_ok=True)
    stored_file(device).write_text("".join(line(name, merged[name]) for name in sorted(merged)))


def differences(old: Results, new: Results) -> list[str]:
    changed = [name for name in sorted(new) if name in old and old[name].status != new[name].status]
    report = [f"{name}: {old[name].status} -> {new[name].status}" for name in changed]
    if unknown := len(new.keys() - old.keys()):
        report.append(f"{unknown} tests have no stored result")
    return report


def count(results: Results) -> tuple[int, int, int]:
    """How many passed, failed and were skipped."""
    statuses = Counter(verdict.status for verdict in results.values())
    passed, skipped = statuses[Status.PASS], statuses[Status.SKIP]
    return passed, len(results) - passed - skipped, skipped


def summarise(results: Results) -> bool:
    """Prints the failures and the counts. Says whether something ran and nothing failed."""
    for name, verdict in sorted(results.items()):
        if verdict.status.failed:
            print(line(name, Verdict(verdict.status, verdict.reason)), end="")
    passed, failed, skipped = count(results)
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return bool(results) and not failed


def markdown_table(devices: dict[str, Results]) -> str:
    """The counts of each suite, with a column for each device."""
    suites: dict[str, dict[str, Results]] = defaultdict(lambda: {device: {} for device in devices})
    for device, results in devices.items():
        for name, verdict in results.items():
            suites[name.partition("/")[0]][device][name] = verdict
    rows = [["Suite", *(f"{device}: pass / fail / skip" for device in devices)], ["---"] * (len(devices) + 1)]
    for suite, columns in [*sorted(suites.items()), ("**All**", devices)]:
        rows.append([suite, *(" / ".join(map(str, count(cell))) if cell else "not run" for cell in columns.values())])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
