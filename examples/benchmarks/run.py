"""Print every figure of doc/benchmarks.rst. Run nothing else meanwhile.

pip install -e ".[bench]"
SKLMULTI_DATA=/path/to/data python examples/benchmarks/run.py [name ...]
"""

import argparse
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

NAMES = [
    "hinge",
    "search",
    "smooth",
    "reductions",
    "folds",
    "reading",
    "extreme",
    "doubts",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    packages = [
        f"{name} {version(name)}" for name in ("scikit-learn", "numpy", "scipy")
    ]
    print(
        f"Python {platform.python_version()}", *packages, platform.machine(), sep=", "
    )
    for name in names:  # a process each, so that none inherits another's memory
        print(f"\n{name}\n{'-' * len(name)}", flush=True)
        subprocess.run(
            [sys.executable, Path(__file__).with_name(f"{name}.py")], check=True
        )


if __name__ == "__main__":
    main()
