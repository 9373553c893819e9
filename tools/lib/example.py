"""What tools/run needs to know of an example.

usage: example.py targets|command BUILD_FOLDER NAME    what to build, or how to start it, one word a line
       example.py kernels FOLDER SOURCE                writes each of its kernel sources to a file in FOLDER
"""

import json
import re
import sys
from pathlib import Path


def info(build, kind):
    return json.loads((build / "meson-info" / f"intro-{kind}.json").read_text())


def test_of(build, name):
    """An example is started as its test is, which may be through mpirun or Python. It exits if there is none."""
    return next((test for test in info(build, "tests") if test["name"] == name), None) or sys.exit(1)


def targets(build, name):
    files = {target["id"]: target["filename"][0] for target in info(build, "targets")}
    return [Path(files[target]).relative_to(build) for target in test_of(build, name)["depends"]]


def command(build, name):
    words = [word for word in test_of(build, name)["cmd"] if Path(word).name != "on-gpu"]
    return [build / word if (build / word).is_file() else word for word in words]


def define_lines(program):
    """The example's `.defines`, whose values are literals or constants of the same file."""
    for listed in re.findall(r"\.defines = \{(.*?\})\}", program, re.DOTALL):
        for name, value in re.findall(r'\{"(\w+)", ([^{}]+)\}', listed):
            constant = re.search(rf"\b{re.escape(value)} = ([^;]+);", program)
            yield f"#define {name} ({constant[1] if constant else value})\n"


def kernels(folder, source):
    program = Path(source).read_text()
    strings = [match[2] for match in re.finditer(r'R"(\w*)\((.*?)\)\1"', program, re.DOTALL)]
    for number, text in enumerate((text for text in strings if "__global__" in text), 1):
        file = folder / f"kernels_{number}.cu"
        file.write_text("".join(define_lines(program)) + text)
        yield file


if __name__ == "__main__":
    verb = {"targets": targets, "command": command, "kernels": kernels}[sys.argv[1]]
    for line in verb(Path(sys.argv[2]).resolve(), sys.argv[3]):
        print(line)
