#!/usr/bin/env python3
"""Fails on an #include or import that goes against the layout of the source, or closes a circle.

Usage: .ci/layout.py [ROOT]     docs/architecture.md explains the layout.
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each part's folders, in order: a folder may use those before it. "." is the files that lie in the
# part itself. A subfolder that is not listed counts as its parent.
FOLDERS = {
    "common": [".", "http"],
    "schema": ["batch", "kernels", "banks", "figures", "detect"],
    "collectors": ["identity", "spool/writer", "spool/shipper", "ncu", "window", "process",
                   "vendor", "launches", "counters", "inject", "sampler"],
    "daemon": ["db", "teams", "ingest", "query", "stragglers", "regressions", "alerts", "retention",
               "."],
    "web": ["page/static/base", "page/static/parts", "page/static/lists", "page/static/cards",
            "page/static/views", "page", "access", "metrics", "api", "http"],
    "cli": ["settings", "output", "client", "commands", "."],
}

# The other parts that a part, or one file, may use.
USES = {
    "schema": {"common"},
    "collectors": {"common", "schema"},
    "daemon": {"common", "schema"},
    "web": {"common", "schema", "daemon"},
    "cli": {"common", "schema", "collectors"},
    "cli/commands/serve.c": {"daemon", "web"},
    "cli/commands/backup.c": {"daemon"},
    "cli/commands/recover.c": {"daemon"},
}

# Libraries that one folder hides from all others.
HIDDEN = {"sqlite3.h": "daemon/db/", "libpq-fe.h": "daemon/db/", "curl/curl.h": "common/http/"}

# C's includes, and the imports of the page's modules.
INCLUDE = re.compile(r"""(?:^\s*#\s*include\s*|\bfrom (?='\.))(["'<])([^"'>]+)""", re.MULTILINE)


def place_of(file: str) -> tuple[str, int | None]:
    """The file's part, and its folder's place in that part's order."""
    part, _, rest = file.partition("/")
    return part, next((rank for rank, folder in enumerate(FOLDERS[part])
                       if rest.startswith(folder + "/") or (folder == "." and "/" not in rest)),
                      None)


def may_use(file: str, header: str) -> bool:
    (part, rank), (other_part, other_rank) = place_of(file), place_of(header)
    if part != other_part:
        return other_part in USES.get(part, set()) | USES.get(file, set())
    return rank is None or other_rank is None or other_rank <= rank


def candidates(file: str, name: str, files: list[str]) -> list[str]:
    """What `#include "name"` may mean: the file beside this one, or else any of that name."""
    beside = os.path.normpath(os.path.join(os.path.dirname(file), name))
    if beside in files:
        return [beside]
    named = [other for other in files if f"/{other}".endswith(f"/{name}")]
    return [other for other in named if may_use(file, other)] or named


def faults(root: Path) -> Iterator[str]:
    files = sorted(path.relative_to(root).as_posix() for part in FOLDERS
                   for path in (root / part).rglob("*")
                   if path.suffix in (".c", ".h", ".def", ".js")
                   and "node_modules" not in path.parts)
    # A source file and its header are one module.
    modules: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for file in files:
        if place_of(file)[1] is None:
            yield f"{file}: its folder is not in the layout"
        for quote, name in INCLUDE.findall((root / file).read_text()):
            if not file.startswith(HIDDEN.get(name, "")):
                yield f"{file}: only {HIDDEN[name]} may include {name}"
            headers = candidates(file, name, files) if quote != "<" else []
            if len(headers) > 1:
                yield f"{file}: {name} may be {' or '.join(headers)}; rename one"
            for header in headers[:1]:
                module, used = os.path.splitext(file)[0], os.path.splitext(header)[0]
                if not may_use(file, header):
                    yield f"{file}: may not include {header}"
                elif module != used:
                    modules.add(module, used)
    try:
        modules.prepare()
    except graphlib.CycleError as circle:
        yield "these include each other in a circle: " + " -> ".join(reversed(circle.args[1]))


if __name__ == "__main__":
    found = list(faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]))
    sys.exit("\n".join(found) or 0)
