"""The pool and the judge, on a stand-in for a CTS executable."""

import argparse
import sys
import tempfile
import unittest
from functools import partial

import judge
import pool
from results import Status
from suites import Suite

STAND_IN = """
import os, sys
for name in sys.argv[2:]:
    print(f"{name}...", "a case\\n" * int(sys.argv[1]), sep="\\n", flush=True)
    if name == "crash":
        os.abort()
    print(name, "test not supported" if name == "absent" else "passed")
print("PASSED test.")
"""


class SharedProcess(unittest.TestCase):
    def test_verdicts_do_not_depend_on_the_length_of_the_output(self):
        expected = {"s/a": Status.PASS, "s/b": Status.PASS, "s/c": Status.PASS, "s/absent": Status.SKIP}
        for lines in (1, pool.KEPT_BYTES // 10, pool.KEPT_BYTES):
            with self.subTest(lines=lines), tempfile.TemporaryDirectory() as out:
                parser = argparse.ArgumentParser()
                pool.add_arguments(parser, out, timeout=60)

                def command(tests, lines=lines):
                    return [sys.executable, "-c", STAND_IN, str(lines), *map(judge.short_name, tests)]

                job = pool.Job(list(expected), command, partial(judge.sub_test, Suite("s")))
                found, _ = pool.run([job], parser.parse_args(["--quiet"]))
                self.assertEqual({test: verdict.status for test, verdict in found.items()}, expected)

    def test_a_crash_fails_only_its_own_test_and_repeats_none_that_passed(self):
        commands = []

        def command(tests):
            commands.append(list(tests))
            return [sys.executable, "-c", STAND_IN, "1", *map(judge.short_name, tests)]

        with tempfile.TemporaryDirectory() as out:
            parser = argparse.ArgumentParser()
            pool.add_arguments(parser, out, timeout=60)
            job = pool.Job(["s/a", "s/crash", "s/b"], command, partial(judge.sub_test, Suite("s")))
            found, _ = pool.run([job], parser.parse_args(["--quiet"]))
        self.assertEqual([found[test].status for test in job.tests], [Status.PASS, Status.CRASH, Status.PASS])
        self.assertEqual(sorted(commands[1:]), [["s/b"], ["s/crash"]])
