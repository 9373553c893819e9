"""Runs clang-tidy-19, and with it Clang's warnings, on C++ files.

usage: tidy.py BUILD_FOLDER JOBS FILE...

Most of the time goes on the standard library's headers, so the files of a folder that are compiled alike are checked
together, through one file that includes them all. A header is checked with the sources that include it.
"""

import json
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KEPT_FLAGS = ("-I", "-isystem", "-D", "-std=", "-W", "-pthread")


def flags_of(entry):
    words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
    return tuple(word for word in words if word.startswith(KEPT_FLAGS))


def group(build, files):
    """Maps (folder, flags) to sources; the flags differ for each target. Also returns the files that none compiles."""
    entries = json.loads((build / "compile_commands.json").read_text())
    flags = {(build / entry["file"]).resolve(): flags_of(entry) for entry in entries}
    groups = defaultdict(list)
    for file in files:
        if file in flags:
            groups[file.parent, flags[file]].append(file)
    return groups, [file for file in files if file not in flags]


def generate_headers(build, jobs, folders):
    """Makes the headers that the build generates for these folders."""
    targets = json.loads((build / "meson-info" / "intro-targets.json").read_text())
    outputs = [name for target in targets if Path(target["defined_in"]).parent in folders for name in target["filename"]]
    headers = [Path(name).relative_to(build) for name in outputs if name.endswith(".hpp")]
    if headers:
        subprocess.check_call(["ninja", "-C", build, "-j", str(jobs), "--quiet", *headers])


def tidy(build, number, flags, sources):
    unity = build / "tidy" / f"{number}.cpp"
    unity.write_text("".join(f'#include "{source}"\n' for source in sources))
    config = Path(__file__).resolve().parent.parent / ".clang-tidy"
    command = ["clang-tidy-19", "--quiet", f"--config-file={config}", unity if len(sources) > 1 else sources[0]]
    result = subprocess.run([*command, "--", *flags], cwd=build, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main():
    build, jobs = Path(sys.argv[1]).resolve(), int(sys.argv[2])
    files = [Path(name).resolve() for name in sys.argv[3:] if name.endswith(".cpp")]
    groups, unknown = group(build, files)
    for file in unknown:
        print(f"{file} is not compiled by the build in {build}, so it cannot be checked")
    generate_headers(build, jobs, {file.parent for file in files})
    (build / "tidy").mkdir(exist_ok=True)
    largest_first = sorted(groups.items(), key=lambda item: -len(item[1]))
    with ThreadPoolExecutor(jobs) as pool:
        runs = [pool.submit(tidy, build, n, key[1], sources) for n, (key, sources) in enumerate(largest_first)]
    return 0 if all(run.result() for run in runs) and not unknown else 1


if __name__ == "__main__":
    sys.exit(main())
