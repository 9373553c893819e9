"""Checks the manual: its links lead somewhere, and its C++ blocks compile.

usage: manual.py COMPILER [FLAG...]

All blocks are compiled together, after manual_prelude.hpp. One that defines a type or a function stands as it is; any
other becomes the body of a coroutine.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
DEFINITION = re.compile(r"^(struct |class |template ?<|[\w:<>*&]+ \w+\(.*\) \{$)", re.MULTILINE)
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if "://" not in link and (not target.exists() or (anchor and anchor not in anchors_of(target))):
            yield f"{page.relative_to(ROOT)}: the link to {link} leads nowhere"


def blocks():
    for page in PAGES:
        text = page.read_text()
        for match in FENCE.finditer(text):
            if match[1] == "cpp":
                yield page.relative_to(ROOT), text.count("\n", 0, match.start(2)) + 1, match[2]


def translation_unit():
    includes, parts = [], []
    for number, (page, line, code) in enumerate(blocks()):
        includes += [include for include in INCLUDE.findall(code) if "<" in include]  # The prelude has the quoted ones.
        code = f'#line {line} "{page}"\n{INCLUDE.sub("", code)}'
        parts.append(code if DEFINITION.search(code) else f"cu::Future<> block_{number}() {{\n{code}co_return;\n}}")
    return "\n".join([*includes, f'#include "{ROOT}/.ci/manual_prelude.hpp"', *parts, ""])


def main():
    broken = [message for page in PAGES for message in broken_links(page)]
    for message in broken:
        print(message, flush=True)
    compiled = subprocess.run([*sys.argv[1:], "-fsyntax-only", "-x", "c++", "-"], input=translation_unit(), text=True)
    return 1 if broken or compiled.returncode != 0 else 0


if __name__ == "__main__":
    sys.exit(main())
