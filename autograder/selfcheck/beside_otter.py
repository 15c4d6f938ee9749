"""The `grader` of a notebook in which some questions have otter's tests, and some our checks."""

from typing import Any

from IPython.display import display

from autograder.selfcheck.notebook import Notebook


class Both:
    """Otter's own grader, but for the questions that have pytest checks."""

    def __init__(self, otters: Any, ours: Notebook) -> None:
        self._otters: Any = otters._otters if isinstance(otters, Both) else otters
        self._ours = ours

    def check(self, question: str, global_env: dict[str, Any] | None = None) -> object:
        if question in self._ours.question_ids:
            return self._ours.check(question)
        return self._otters.check(question, global_env or self._ours.namespace)

    def check_all(self) -> object:
        # Otter takes the variables from its caller's frame, which has to be the notebook's.
        otters = eval("check_all()", self._ours.namespace, {"check_all": self._otters.check_all})
        display(otters)
        return self._ours.check_all()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._otters, name)
