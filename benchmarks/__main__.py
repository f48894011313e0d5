"""Run benchmarks and print their tables."""

import argparse
import ast
import importlib
import os
from pathlib import Path


def topics() -> list[str]:
    """The modules that define `run`, found without importing the peers that they need."""
    return [
        path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if any(getattr(node, "name", "") == "run" for node in ast.parse(path.read_bytes()).body)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"of {', '.join(topics())}; default: all")
    parser.add_argument("--data", type=Path, default=os.environ.get("PROTLOC_DATA"))
    options = parser.parse_args()
    if options.data is None:
        parser.error("name the folder of data sets with --data or PROTLOC_DATA")
    for topic in options.topics or topics():
        table = importlib.import_module(f"benchmarks.{topic}").run(options.data.resolve())
        print(f"## {topic}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
