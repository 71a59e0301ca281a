"""Print the tables of the manual. Run nothing else beside those that are timed.

pip install -e ".[bench]"
SKLMULTI_DATA=/path/to/data python examples/benchmarks/run.py [--update] [name ...]
"""

import argparse
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

# The most important come first.
TIMED = [
    *["extreme", "text", "raw_text", "embeddings", "entry_points", "scaling"],
    *["folds", "reading", "huge", "serving", "portable"],
]
UNTIMED = [
    "shapes",
    "accuracy",
    "comparing",
    "penalties",
    "probabilities",
    "defaults",
    "goals",
    "doubts",
]
GROUPS = {"timed": TIMED, "untimed": UNTIMED, "long": ["reranking", "streaming"]}

HERE = Path(__file__).parent
TABLE = re.compile(r"^\.\. table:: (.*)\n\n(?:   .*\n)+", re.MULTILINE)


def run(name):
    """Run a script in a process of its own; return whether it passed, and its text."""
    command = [sys.executable, "-X", "utf8", HERE / f"{name}.py"]
    lines = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as script:
        for line in script.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    return script.returncode == 0, "".join(lines)


def update_manual(printed):
    """Replace each table of the manual that has the title of a printed one."""
    tables = {match[1]: match[0] for match in TABLE.finditer(printed)}
    unplaced = set(tables)
    for page in (HERE.parents[1] / "doc").glob("*.rst"):
        old = page.read_text(encoding="utf-8")
        unplaced -= set(TABLE.findall(old))
        if (new := TABLE.sub(lambda m: tables.get(m[1], m[0]), old)) != old:
            page.write_text(new, encoding="utf-8")
    for title in unplaced:
        print(f"No page has the table {title!r}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "names",
        nargs="*",
        default=["timed"],
        help="; ".join(f"{k}, or any of {', '.join(v)}" for k, v in GROUPS.items()),
    )
    parser.add_argument(
        "--update", action="store_true", help="write the tables to doc/"
    )
    arguments = parser.parse_args()
    names = [name for given in arguments.names for name in GROUPS.get(given, [given])]
    if unknown := set(names).difference(*GROUPS.values()):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")

    packages = [f"{p} {version(p)}" for p in ("scikit-learn", "numpy", "scipy")]
    print(
        f"Python {platform.python_version()}", *packages, platform.machine(), sep=", "
    )
    failed = []
    for name in names:
        print(f"\n{name}\n{'-' * len(name)}", flush=True)
        start = time.perf_counter()
        passed, printed = run(name)
        print(f"\n{name} took {time.perf_counter() - start:.0f} s.")
        if arguments.update:
            update_manual(printed)
        if not passed:
            failed.append(name)
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
