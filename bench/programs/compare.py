"""Runs three whole programs, each written with Culvert and with the runtime API, and fails unless their answers agree.

Host lines leave out blanks, comments, and what both versions share: the kernels and the problem.
The work runs from the first allocation to the result on the host. The process adds CUDA's start and the making of the
input. For Culvert it adds the compile too, which only the first run pays: the cache starts empty.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
PROGRAMS = ("flow", "nbody", "photons")
TOLERANCE = 1e-4  # nvcc and NVRTC need not round alike.

Run = namedtuple("Run", "work process answer")


def lines_of(*files):
    lines = [line.strip() for file in files for line in file.read_text().splitlines()]
    return sum(1 for line in lines if line and not line.startswith("//"))


def run(folder, name, version):
    start = time.perf_counter()
    output = subprocess.check_output([folder / f"{name}-{version}"], cwd=SOURCES / name, text=True)
    process = time.perf_counter() - start
    fields = {key: [float(word) for word in words] for key, *words in map(str.split, output.splitlines())}
    return Run(fields["seconds"][0], process, fields["answer"])


def agree(ours, theirs):
    """Zeros are what two programs that did nothing would agree on."""
    return len(ours) == len(theirs) and all(a != 0 and math.isclose(a, b, rel_tol=TOLERANCE) for a, b in zip(ours, theirs))


def compare(folder, name, runs):
    pairs = [(run(folder, name, "culvert"), run(folder, name, "runtime")) for _ in range(runs)]
    ours, theirs = zip(*pairs)
    work = [min(one.work for one in side) for side in (ours, theirs)]
    process = [min(one.process for one in side) for side in (ours, theirs)]
    lines = lines_of(SOURCES / name / "culvert.cpp"), lines_of(SOURCES / name / "runtime.cu", SOURCES / "check.hpp")
    print(f"| {name} | {lines[0]} / {lines[1]} | {work[0] * 1e3:.1f} / {work[1] * 1e3:.1f} | {work[1] / work[0]:.2f}x "
          f"| {process[0]:.2f} / {process[1]:.2f} | {ours[0].answer} |", flush=True)
    wrong = [(a.answer, b.answer) for a, b in pairs if not agree(a.answer, b.answer)]
    for a, b in wrong:
        print(f"{name}: Culvert's answer is {a}, and the runtime API's is {b}", file=sys.stderr)
    return not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the programs were built")
    parser.add_argument("--runs", type=int, default=1, help="print the best of this many runs")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print("| Culvert / runtime API | Host lines | Work, ms | Speed-up | Process, s | Answer |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["CULVERT_CACHE_DIR"] = cache
        agreed = [compare(options.folder.resolve(), name, options.runs) for name in PROGRAMS]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
