"""otter_config.json: otter's keys as otter reads them, and ours under our plugin's entry."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from autograder.model.errors import Problem
from autograder.model.late_policy import LatePolicy, read_policy
from autograder.model.limits import Limits
from autograder.model.records import Record

FILE_NAME = "otter_config.json"
PLUGIN = "autograder.otter_bridge.plugin.Sandbox"


class Settings(Record, frozen=True):
    limits: Limits = Limits()
    late: dict[str, Any] = msgspec.field(default_factory=dict)


class _UsualKeys(Record, frozen=True, forbid_unknown_fields=True):
    seed: int | None = None
    show_hidden: bool = False
    plugins: tuple[str | dict[str, Any], ...] = ()


class Config(Record, frozen=True):
    otter: dict[str, Any]  # without "plugins"
    ours: Settings
    other_plugins: tuple[Any, ...]


def read_config(*paths: Path) -> Config:
    """Each file that exists is laid over those before it."""
    otter: dict[str, Any] = {}
    ours: dict[str, Any] = {}
    others: list[Any] = []
    settings = Settings()
    for path in filter(Path.exists, paths):
        try:
            written = msgspec.convert(json.loads(path.read_bytes()), dict[str, Any])
            check_otter_keys(written)
            for entry in written.pop("plugins", []):
                names = [entry] if isinstance(entry, str) else list(entry)
                check_keys([name for name in names if name.startswith("autograder.")], [PLUGIN])
                if names != [PLUGIN]:
                    others.append(entry)
                elif isinstance(entry, dict):
                    ours = _overlay(ours, msgspec.convert(entry[PLUGIN], dict[str, dict[str, Any]]))
            settings = _settings(ours)
        except (ValueError, TypeError, Problem) as error:
            raise Problem(f"{path}: {error}") from error
        otter |= written
    return Config(otter, settings, tuple(others))


def check_keys(written: Iterable[object], known: Collection[str], what: str = "") -> None:
    for key in written:
        if key not in known:
            close = get_close_matches(str(key), known, n=1)
            advice = f"Did you mean '{close[0]}'?" if close else f"Use: {', '.join(sorted(known))}."
            raise Problem(f"{what}'{key}' is not known. {advice}")


def check_otter_keys(written: dict[str, Any]) -> None:
    # Importing otter takes a second, and most configs hold only the keys that we read too.
    with suppress(msgspec.ValidationError):
        msgspec.convert(written, _UsualKeys)
        return
    from autograder.formats.otter.private_api import config_types

    if misplaced := set(written) & {*Settings.__struct_fields__, *Limits.__struct_fields__}:
        raise Problem(f"'{misplaced.pop()}' belongs in the \"plugins\" entry for {PLUGIN}.")
    types = config_types()
    check_keys(written, types)
    for key, value in written.items():
        try:
            msgspec.convert(value, types[key])
        except msgspec.ValidationError as error:
            raise Problem(f"'{key}': {error}") from error


def _overlay(below: dict[str, Any], above: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return below | {key: below.get(key, {}) | section for key, section in above.items()}


def _settings(ours: dict[str, Any]) -> Settings:
    check_keys(ours, Settings.__struct_fields__)
    check_keys(ours.get("limits", ()), Limits.__struct_fields__)
    check_keys(ours.get("late", ()), LatePolicy.__struct_fields__)
    settings = msgspec.convert(ours, Settings)
    read_policy(settings.late)
    return settings
