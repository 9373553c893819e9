"""Checks that each folder of lib/ includes only those before it in lib/meson.build, and that public headers
include neither lib/ nor cuda.h."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def includes(folder):
    for file in sorted(folder.rglob("*.[ch]pp")):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if match := re.match(r'\s*#\s*include\s*[<"]([^>"]+)', line):
                yield f"{file.relative_to(ROOT)}:{number}", match[1]


def folder_of(header):
    return header.partition("/")[0] if "/" in header else None


def faults():
    listed = re.search(r"^layers = \[(.*?)\]", (ROOT / "lib/meson.build").read_text(), re.M | re.S)[1]
    layers = re.findall(r"'(\w+)'", listed)
    for folder in sorted(path for path in (ROOT / "lib").iterdir() if path.is_dir()):
        if folder.name not in layers:
            yield f"lib/{folder.name} is not among the layers in lib/meson.build"
            continue
        forbidden = [*layers[layers.index(folder.name) + 1 :], ".."]
        for place, header in includes(folder):
            if folder_of(header) in forbidden:
                yield f"{place}: {folder.name} may not include {header}"
    for place, header in includes(ROOT / "include"):
        if header == "cuda.h" or folder_of(header) in [*layers, ".."]:
            yield f"{place}: a public header may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
