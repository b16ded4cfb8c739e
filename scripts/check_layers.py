"""Checks that a folder of lib/ includes only the folders before it, and that the rest uses only public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ORDER = ["include", "base", "os", "arch", "image", "mangle", "meta", "patch", "call", "object", "hook", "trace"]
CLIENTS = ["swift", "agent", "cli", "examples"]
INCLUDE = re.compile(r'^\s*#\s*(?:include|import)\s*["<]([^">]+)[">]', re.MULTILINE)
INTERNAL_NAME = re.compile(r"\btl_\w+")


def sources(folder: Path) -> list[Path]:
    files = folder.rglob("*")
    return sorted(file for file in files if file.suffix in {".c", ".h", ".S", ".swift"} and ".build" not in file.parts)


def included_layers(root: Path, file: Path, home: Path) -> Iterator[tuple[str, str]]:
    """Each header of the library that `file` includes, with its folder."""
    library = root / "lib"
    for name in INCLUDE.findall(file.read_text()):
        candidates = ((folder / name).resolve() for folder in (file.parent, home, library))
        header = next((candidate for candidate in candidates if candidate.is_file()), None)
        if header and header.is_relative_to(library):
            yield name, header.relative_to(library).parts[0]


def violations(root: Path) -> Iterator[str]:
    for file in sources(root / "lib"):
        shown, layer = file.relative_to(root), file.relative_to(root / "lib").parts[0]
        if layer not in ORDER:
            yield f"{shown}: lib/{layer} has no place in the order"
            continue
        for name, used in included_layers(root, file, root / "lib"):
            if used not in ORDER[: ORDER.index(layer) + 1]:
                yield f"{shown}: includes {name}, but {used}/ comes after {layer}/"
    for client in CLIENTS:
        for file in sources(root / client):
            headers = [name for name, used in included_layers(root, file, root / client) if used != "include"]
            for name in headers + sorted(set(INTERNAL_NAME.findall(file.read_text()))):
                yield f"{file.relative_to(root)}: uses {name}, which is not public"


if __name__ == "__main__":
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sys.exit("\n".join(violations(root.resolve())) or None)
