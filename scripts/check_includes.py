"""Checks that includes point down the folders of CMakeLists.txt, and that no units form a cycle.

A unit is x.h together with x.cc. Usage: check_includes.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From each file to those that it includes, all spelled as in an #include.
Includes = dict[str, list[str]]


def allowed_folders(cmake: str) -> dict[str, set[str]]:
    """What each folder may include: itself, the earlier folders that it names, and theirs."""
    allowed: dict[str, set[str]] = {}
    for arguments in re.findall(r"^partload_folder\((.*?)\)", cmake, re.MULTILINE | re.DOTALL):
        name, *words = arguments.split()
        allowed[name] = {name}.union(*(allowed.get(word, set()) for word in words))
    allowed["cli"] = {"cli", *allowed}
    return allowed


def read_includes(root: Path) -> Includes:
    paths = {
        path.relative_to(root).as_posix().removeprefix("src/"): path
        for top in ("src", "cli")
        for path in sorted((root / top).rglob("*"))
        if path.suffix in (".h", ".cc")
    }
    pattern = re.compile(r'^#include "(.+?)"', re.MULTILINE)
    return {
        name: [found for found in pattern.findall(path.read_text()) if found in paths]
        for name, path in paths.items()
    }


def folder_of(name: str) -> str:
    return name.split("/")[0]


def unit_of(name: str) -> str:
    return name.rsplit(".", 1)[0]


def wrong_directions(includes: Includes, allowed: dict[str, set[str]]) -> Iterator[str]:
    for name, included in includes.items():
        folder = folder_of(name)
        if folder not in allowed:
            yield f"{name}: CMakeLists.txt has no folder {folder}"
            continue
        for other in included:
            if folder_of(other) not in allowed[folder]:
                yield f"{name} includes {other}, but {folder} does not use {folder_of(other)}"


def cycles(includes: Includes) -> Iterator[str]:
    graph: dict[str, list[str]] = {}
    for name, included in includes.items():
        used = {unit_of(other) for other in included if folder_of(other) == folder_of(name)}
        unit = unit_of(name)
        graph[unit] = sorted(used.union(graph.get(unit, [])) - {unit})
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        yield "a cycle of includes: " + " -> ".join(cycle)
        graph[cycle[0]].remove(cycle[1])  # To find the next one.


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    includes = read_includes(root)
    allowed = allowed_folders((root / "CMakeLists.txt").read_text())
    problems = [*wrong_directions(includes, allowed), *cycles(includes)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
