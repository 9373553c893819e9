"""Checks what the installed shared library exports and needs. usage: symbols.py LIBDIR INCLUDEDIR"""

import re
import subprocess
import sys
from pathlib import Path

SYSTEM_LIBRARIES = re.compile(r"(libstdc\+\+|libm|libgcc_s|libc|libdl|libpthread|ld-linux.*)\.so")


def output(*command):
    return subprocess.check_output(command, text=True)


def symbols(library, kinds, *options):
    lines = output("nm", "--demangle", "--defined-only", *options, library).splitlines()
    return {match[2] for line in lines if (match := re.match(r"\w+ (\w) (.*)", line)) and re.match(kinds, match[1])}


def faults(libdir, includedir):
    shared = libdir / "libculvert.so"
    dynamic = output("readelf", "--dynamic", shared)
    if not re.search(r"\(SONAME\).*\[libculvert\.so\.\d", dynamic):
        yield "the soname has no version"
    for needed in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
        if not SYSTEM_LIBRARIES.match(needed):
            yield f"the library needs {needed}"

    public_words = {word for header in includedir.rglob("*.hpp") for word in re.findall(r"\w+", header.read_text())}
    exported = symbols(shared, ".", "--dynamic")
    for symbol in sorted(exported):
        name = re.search(r"culvert(::~?\w+)+", symbol)
        if not name or not public_words.issuperset(re.findall(r"\w+", name[0])):
            yield f"exported, but in no public header: {symbol}"

    # The tests link the archive, so they would not notice a missing CULVERT_API.
    for symbol in sorted(symbols(libdir / "libculvert.a", "T") - exported):
        if re.match(r"culvert::(?!detail::)", symbol):
            yield f"public, but not exported: {symbol}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(*map(Path, sys.argv[1:]))) or None)
