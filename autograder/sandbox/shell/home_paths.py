"""Finds a supplied file that a notebook asks for by its path at home, or by its address."""

import builtins
import io
import os
import re
import sys
import urllib.request
from collections.abc import Iterable
from email.message import Message
from functools import partial, update_wrapper
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.response import addinfourl

from autograder.sandbox.shell.obstacles import ELSEWHERE


class HomePaths:
    def __init__(self, shell: Any) -> None:
        self.files: list[Path] = []
        # After a move or a download that could not be made, relative paths are off as well.
        self.astray = False
        self.refused_moves = 0
        self._shell = shell
        self._folder = Path()
        self._import_path: list[str] = []
        self._serves_requests = False

    def install(self, names: Iterable[str]) -> None:
        """`names` are the files in the working folder."""
        self._folder, self._import_path = Path.cwd(), list(sys.path)
        self.files = [self._folder / name for name in sorted(names)]
        opening = update_wrapper(partial(self._open, io.open), io.open)
        vars(builtins)["open"] = vars(io)["open"] = self._shell.user_ns["open"] = opening
        vars(os)["chdir"] = partial(self._chdir, os.chdir)
        # numpy looks for a text file before it opens it.
        sources = vars(import_module("numpy.lib._datasource"))
        sources["open"] = partial(self._open_for_numpy, sources["open"])
        vars(urllib.request)["urlopen"] = partial(self._urlopen, urllib.request.urlopen)

    def find(self, wanted: object) -> Path | None:
        """The one file here whose path ends most like this one."""
        text = str(wanted)
        if not self.astray and not ELSEWHERE.match(text):
            # Windows and macOS ignore case, and Windows takes either slash.
            path = os.path.normpath(Path.cwd() / text.replace("\\", "/")).casefold()
            return self._only([file for file in self.files if str(file).casefold() == path])
        parts = re.split(r"[/\\]+", unquote(urlsplit(text).path) if "://" in text else text)

        def likeness(file: Path) -> tuple[int, bool]:
            own = file.relative_to(self._folder).parts
            shared = max(n for n in range(1, len(own) + 1) if list(own[-n:]) == parts[-n:])
            return shared, shared == len(own)

        named = [file for file in self.files if file.name == parts[-1]]
        best = max(map(likeness, named), default=None)
        return self._only([file for file in named if likeness(file) == best])

    def finds_module(self, name: str) -> bool:
        """Whether a module that the notebook seeks in a folder at home is now on the path."""
        added = (str(path) for path in sys.path if path not in self._import_path)
        if not self.astray and not any(map(ELSEWHERE.match, added)):
            return False
        folders = [str(file.parent) for file in self.files if file.name == f"{name}.py"]
        if len(folders) != 1 or folders[0] in sys.path:
            return False
        sys.path.append(folders[0])
        return True

    def _only(self, found: list[Path]) -> Path | None:
        if len(found) != 1:
            return None
        name = found[0].relative_to(self._folder)
        self._shell.capture.note(f"The grader read {name} in place of the copy that you named.")
        return found[0]

    def _open(self, real: Any, /, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        try:
            return real(file, mode, *args, **kwargs)
        except (FileNotFoundError, PermissionError) as error:
            if not isinstance(file, str | os.PathLike):
                raise
            if "r" in mode:
                other = self.find(file)
            else:
                other = self._place_for(file) if isinstance(error, FileNotFoundError) else None
            if other is None:
                raise
        return real(other, mode, *args, **kwargs)

    def _open_for_numpy(self, real: Any, /, path: Any, *args: Any, **kwargs: Any) -> Any:
        here = path if os.access(path, os.F_OK) else self.find(path) or path
        return real(os.fspath(here), *args, **kwargs)

    def _place_for(self, file: object) -> Path | None:
        """Where to keep a file that is saved to a folder of the student's machine."""
        if not self.astray and not ELSEWHERE.match(str(file)):
            Path(str(file)).parent.mkdir(parents=True, exist_ok=True)  # an empty one is not sent
            return Path(str(file))
        place = self._folder / ".elsewhere" / str(file).replace("..", "").lstrip("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        if place not in self.files:
            self.files.append(place)
        return place

    def _chdir(self, real: Any, /, path: Any) -> None:
        try:
            # The sandbox lets a process into a folder that it cannot read, if the host has it.
            os.scandir(path).close()
            real(path)
        except OSError:
            self.astray = True
            self.refused_moves += 1
            raise

    def _urlopen(self, real: Any, /, url: Any, *args: Any, **kwargs: Any) -> Any:
        address = getattr(url, "full_url", url)
        if not address.startswith("file:") and (file := self.find(address)):
            return addinfourl(io.BytesIO(file.read_bytes()), Message(), address, 200)
        return real(url, *args, **kwargs)

    def serve_requests(self) -> None:
        """The same for `requests`, once the notebook has imported it."""
        if self._serves_requests or not (adapters := sys.modules.get("requests.adapters")):
            return
        self._serves_requests = True
        real = adapters.HTTPAdapter.send

        def send(adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
            if not (file := self.find(request.url)):
                return real(adapter, request, *args, **kwargs)
            body = io.BytesIO(file.read_bytes())
            response = import_module("urllib3").HTTPResponse(
                body, status=200, preload_content=False
            )
            return adapter.build_response(request, response)

        adapters.HTTPAdapter.send = send
