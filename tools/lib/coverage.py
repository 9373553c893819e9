"""Sums the output of `llvm-cov export` by folder, and fails if too few lines were reached in all."""

import json
import sys
from collections import Counter
from pathlib import Path

LEAST = 0.9

reached, lines = Counter(), Counter()
for file in json.load(sys.stdin)["data"][0]["files"]:
    path, counts = Path(file["filename"]), file["summary"]["lines"]
    for name in (path.parent.name, "lib"):
        reached[name] += counts["covered"]
        lines[name] += counts["count"]
    if counts["covered"] < LEAST * counts["count"]:
        print(f"under {LEAST:.0%}: {path.parent.name}/{path.name}, {counts['covered']} of {counts['count']}")

for name in sorted(lines, key=lambda name: (name == "lib", name)):
    print(f"{name:10} {reached[name] / lines[name]:6.1%} of {lines[name]:5} lines")
sys.exit(reached["lib"] < LEAST * lines["lib"])
