"""What one cell prints and displays, cut as it comes."""

import base64
import io
import os
from typing import Any

from autograder.model.records import CellError, Output
from autograder.probe.namespace import plain_text
from autograder.sandbox.messages import MAX_IMAGE_BYTES, MAX_OBSTACLES, MAX_OUTPUTS, Obstacle

# Of the forms that an object offers, the first that it has is kept.
FORMS: dict[str, Any] = {
    "image/png": "png",
    "image/jpeg": "jpeg",
    "image/svg+xml": "svg",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "text/plain": "text",
}
MAX_NOTES = 10


class Capture:
    def __init__(self, text_allowance: int) -> None:
        self.error: CellError | None = None
        self.notes: list[str] = []
        self.obstacles: list[Obstacle] = []
        self.cut = False
        self._text_left = text_allowance
        self._image_bytes_left = MAX_IMAGE_BYTES
        self._parts: list[tuple[Any, list[str], bytes]] = []

    def write(self, stream: str, text: str) -> None:
        if text and self._parts and self._parts[-1][0] == stream:
            if self._text_left:
                self._parts[-1][1].append(self._fit(text))
            else:
                self.cut = True
        elif text:
            self._add(stream, self._fit(text), b"")

    def display(self, forms: dict[str, Any]) -> None:
        mime = next((mime for mime in FORMS if mime in forms), None)
        if mime in ("image/png", "image/jpeg"):
            image = forms[mime]
            self._add(
                FORMS[mime], "", image if isinstance(image, bytes) else base64.b64decode(image)
            )
        elif mime:
            self._add(FORMS[mime], self._fit(str(forms[mime])), b"")

    def note(self, text: str) -> None:
        text = plain_text(text)
        if text not in self.notes and len(self.notes) < MAX_NOTES:
            self.notes.append(text)

    def meet(self, obstacle: Obstacle) -> None:
        if obstacle not in self.obstacles and len(self.obstacles) < MAX_OBSTACLES:
            self.obstacles.append(obstacle)

    def clear(self) -> None:
        self._parts.clear()

    def outputs(self) -> tuple[Output, ...]:
        return tuple(Output(kind, plain_text("".join(t)), image) for kind, t, image in self._parts)

    def _fit(self, text: str) -> str:
        kept = text[: self._text_left]
        self._text_left -= len(kept)
        self.cut |= len(kept) < len(text)
        return kept

    def _add(self, kind: str, text: str, image: bytes) -> None:
        if len(self._parts) >= MAX_OUTPUTS or len(image) > self._image_bytes_left:
            self.cut = True
        elif text or image:
            self._image_bytes_left -= len(image)
            self._parts.append((kind, [text], image))


class Stream(io.TextIOBase):
    """`sys.stdout` or `sys.stderr`. A forked child writes straight to the descriptor."""

    encoding = "utf-8"
    errors = "replace"

    def __init__(self, name: str, descriptor: int, shell: Any) -> None:
        self.name = name
        self.buffer = io.FileIO(descriptor, "w", closefd=False)
        self._shell = shell
        self.pid = os.getpid()  # of the one process whose text is captured

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if os.getpid() == self.pid:
            self._shell.capture.write(self.name, text)
        else:
            self.buffer.write(text.encode(errors="replace"))
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.buffer.fileno()

    def close(self) -> None:
        """Later cells still need it."""
