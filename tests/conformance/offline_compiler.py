#!/usr/bin/env python3
"""The compiler that the CTS calls in its binary and SPIR-V compilation modes. It needs `pyroclast` on PATH."""

import argparse
import os
import shlex

EMITTED = {"binary": "binary", "spir-v": "kernel-spirv"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=EMITTED, required=True)
    parser.add_argument("--source", required=True)
    parser.add_argument("--output", required=True)
    parser.add_argument("--cl-device-info", help="not read: the command asks the device itself")
    parser.add_argument("options", nargs="*", help="build options, after --")
    given = parser.parse_args()
    emit, options = EMITTED[given.mode], f"--options={shlex.join(given.options)}"
    os.execvp("pyroclast", ["pyroclast", "compile", given.source, "--emit", emit, "-o", given.output, options])


if __name__ == "__main__":
    main()
