"""Checks how Culvert behaves as the subproject of a debug build. usage: subproject.py BUILD_FOLDER"""

import json
import re
import sys
from pathlib import Path


def faults(build):
    def info(name):
        return json.loads((build / "meson-info" / f"intro-{name}.json").read_text())

    subprojects = [project["name"] for project in info("projectinfo")["subprojects"]]
    if subprojects != ["culvert"]:
        yield f"the subprojects are {subprojects}"
    for test in info("tests"):
        yield f"it adds the test {test['name']}"
    for path in info("installed").values():
        yield f"it installs {path}"

    for entry in json.loads((build / "compile_commands.json").read_text()):
        file, flags = entry["file"], entry["command"].split()
        if entry["output"].startswith("subprojects/"):
            if not re.match(r"subprojects/[^/]+/(lib|tools/culvert)/", entry["output"]):
                yield f"it builds {file}"
            if "-O2" not in flags:
                yield f"{file} is not optimised"
        else:
            if "-O0" not in flags or [flag for flag in flags if flag.startswith("-std=")] != ["-std=gnu++20"]:
                yield f"the parent's own settings are lost for {file}"
            for flag in flags:
                if re.match(r"-isystem|-fvisibility|-fno-|-Wpedantic|-DCULVERT|-DNDEBUG|-I.*culvert[^/]*/lib", flag):
                    yield f"{flag} leaks to {file}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
