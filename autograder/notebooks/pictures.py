"""The pictures of Markdown cells: pasted as attachments or data: URLs, or handed in as files."""

import binascii
import re
from collections.abc import Mapping
from hashlib import sha256
from itertools import islice
from pathlib import PurePosixPath
from urllib.parse import unquote

from autograder.model.records import Cell, CellResult, Output

MAX_BYTES = 100 * 2**20  # shown for one notebook: many cells may name one large file
MAX_IN_A_CELL = 200
DATA_URL = re.compile(
    r"data:image/[\w.+-]{1,20};base64,([A-Za-z0-9+/=]+(?:\n[A-Za-z0-9+/=]{20,})*)"
)
SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".gif", ".webp", ".bmp", ".avif", ".svg")


class Pictures:
    """Gives the Markdown cells of one notebook their pictures."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = {
            name: files[name] for name in sorted(files) if name.lower().endswith(SUFFIXES)
        }
        self._room = MAX_BYTES

    def shown(self, number: int, cell: Cell) -> CellResult:
        """The cell with each picture that it names as an output, and a name for each data: URL."""
        found: dict[str, bytes] = {}

        def set_aside(url: re.Match[str]) -> str:
            content = _decoded(url[1])
            name = f"attachment:pasted-{sha256(content).hexdigest()[:12]}"
            found[name] = content
            return name

        source = DATA_URL.sub(set_aside, cell.source)
        text = unquote(source) if cell.attachments or self._files else ""
        for name, encoded in cell.attachments:
            if f"attachment:{unquote(name)}" in text:
                found[f"attachment:{unquote(name)}"] = _decoded(encoded)
        found |= {path: self._files[path] for path in self._named_in(text)}
        outputs, notes = [], []
        for name, content in islice(found.items(), MAX_IN_A_CELL):
            if len(content) > self._room:
                notes.append(f"{name} is not shown: the pictures pass {MAX_BYTES >> 20} MB.")
            elif output := _picture(name, content):
                self._room -= len(content)
                outputs.append(output)
        return CellResult(number, cell.kind, source, tuple(outputs), notes=tuple(notes))

    def _named_in(self, text: str) -> list[str]:
        """An LMS flattens folders and Windows ignores case, so a file's last name is enough."""
        text = text.casefold()
        by_name: dict[str, list[str]] = {}
        for path in self._files:
            name = PurePosixPath(path).name.casefold()
            if name in text and re.search(rf"(?<![\w-])(?<!attachment:){re.escape(name)}", text):
                by_name.setdefault(name, []).append(path)
        return [
            path
            for paths in by_name.values()
            for path in [each for each in paths if each.casefold() in text] or paths
        ]


def _decoded(encoded: str) -> bytes:
    if encoded.lstrip().startswith("<"):  # an SVG attachment may be kept as text
        return encoded.encode()
    try:
        return binascii.a2b_base64(encoded + "==")
    except ValueError:
        return b""


def _picture(name: str, content: bytes) -> Output | None:
    """The content decides the kind, as browsers go by that too."""
    if content.startswith(b"\x89PNG"):
        return Output("png", image=content, name=name)
    if content.startswith(b"\xff\xd8"):
        return Output("jpeg", image=content, name=name)
    if content.startswith(b"GIF8"):
        return Output("gif", image=content, name=name)
    if content.startswith(b"BM"):
        return Output("bmp", image=content, name=name)
    if content.startswith(b"WEBP", 8):
        return Output("webp", image=content, name=name)
    if content.startswith(b"ftypavif", 4):
        return Output("avif", image=content, name=name)
    if (start := content.find(b"<svg", 0, 4096)) >= 0:
        return Output("svg", content[start:].decode(errors="replace"), name=name)
    return None
