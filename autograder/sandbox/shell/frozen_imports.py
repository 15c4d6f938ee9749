"""Keeps our code in a kernel working whatever the notebook assigns to, such as `random.seed`."""

import builtins
import sys
from types import ModuleType
from typing import Any

OURS = ("autograder.sandbox.", "autograder.probe.", "autograder.notebooks.")


def freeze_imports(also: str = "") -> None:
    """Each of our modules gets the builtins, and the libraries that it imports, as they are now."""
    copies: dict[ModuleType, Any] = {}
    public = {name: value for name, value in vars(builtins).items() if not name.startswith("_")}
    for name, module in list(sys.modules.items()):
        if name.startswith(OURS) or name == also:
            names = vars(module)
            for key, value in list(names.items()):
                # What we read from `sys` is meant to change.
                if type(value) is ModuleType and value is not sys:
                    is_ours = value.__name__.startswith("autograder")
                    names[key] = value if is_ours else _copy(value, copies)
            names.update(public | names)


class _AsItWas:
    """A module's names at one moment. What we assign to it reaches the module too."""

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        names: dict[str, Any] = vars(self._module)
        return names

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._module, name, value)
        object.__setattr__(self, name, value)


def _copy(module: ModuleType, copies: dict[ModuleType, Any]) -> Any:
    if module not in copies:
        copy = copies[module] = _AsItWas()
        object.__setattr__(copy, "_module", module)
        for name, value in list(vars(module).items()):
            is_part = type(value) is ModuleType and value.__name__ == f"{module.__name__}.{name}"
            if name not in ("_module", "__dict__", "__class__"):
                object.__setattr__(copy, name, _copy(value, copies) if is_part else value)
    return copies[module]
