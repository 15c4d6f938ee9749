"""otter_config.json: otter's keys as otter reads them, and ours under our plugin's entry."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec

from autograder.model.errors import Problem
from autograder.model.late_policy import LatePolicy, SlipDays, read_policy
from autograder.model.limits import Limits
from autograder.model.records import Record, Schedule
from autograder.model.schedule import read_moment

FILE_NAME = "otter_config.json"
PLUGIN = "autograder.otter_bridge.plugin.Sandbox"
DATES = ("opens", "release")


class Settings(Record, frozen=True):
    limits: Limits = Limits()
    late: dict[str, Any] = msgspec.field(default_factory=dict)
    opens: str | None = None
    release: str | None = None
    max_attempts: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    slip_days: SlipDays | None = None

    @property
    def schedule(self) -> Schedule:
        return Schedule(
            self.moment("opens"), self.moment("release"), self.max_attempts, self.slip_days
        )

    def moment(self, key: str) -> datetime | None:
        if not (text := (getattr(self, key) or "").strip()):
            return None
        try:
            time = read_moment(text, read_policy(self.late), day_start=key == "opens")
        except Problem as error:
            raise Problem(f'"{key}": {error}') from error
        return time.astimezone(UTC)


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
    dated: dict[str, Path] = {}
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
                    own = msgspec.convert(entry[PLUGIN], dict[str, Any])
                    if path != paths[0] and "slip_days" in own:
                        raise Problem(
                            f"'slip_days' is for the whole term, so it belongs in {paths[0]}. "
                            'To limit them here, put "max_slip_days" inside "late".'
                        )
                    ours = _overlay(ours, own)
                    dated |= {key: path for key in DATES if key in own}
            settings = _settings(ours)
        except (ValueError, TypeError, Problem) as error:
            raise Problem(f"{path}: {error}") from error
        otter |= written
    for key, path in dated.items():  # last, as a later file may give the zone
        try:
            settings.moment(key)
        except Problem as error:
            raise Problem(f"{path}: {error}") from error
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


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    sections = {key: above[key] for key in ("limits", "late") if key in above}
    for key, section in sections.items():
        if not isinstance(section, dict):
            raise Problem(f"'{key}' must be an object, in {{ }}.")
    return below | above | {key: below.get(key, {}) | each for key, each in sections.items()}


def _settings(ours: dict[str, Any]) -> Settings:
    check_keys(ours, Settings.__struct_fields__)
    check_keys(ours.get("limits", ()), Limits.__struct_fields__)
    if misplaced := {*DATES, "max_attempts", "slip_days"} & set(ours.get("late", ())):
        raise Problem(f"'{min(misplaced)}' belongs beside \"late\", not inside it.")
    check_keys(ours.get("late", ()), LatePolicy.__struct_fields__)
    settings = msgspec.convert(ours, Settings)
    read_policy(settings.late)
    return settings
