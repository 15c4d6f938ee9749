"""The call on which a check failed, or the steps that led there, as code that can be pasted."""

import keyword
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from autograder.checks.as_code import NotWritable, as_code, bracketed
from autograder.checks.observed import Mismatch, Observation
from autograder.checks.remote import is_remote, ref
from autograder.checks.shown import is_pandas, show
from autograder.checks.told_apart import told_apart
from autograder.model.names import without_addresses
from autograder.model.records import Counterexample, FailureKind

UNFINISHED = (FailureKind.TIMEOUT, FailureKind.CRASHED, FailureKind.FORBIDDEN_CALL)
MAX_STEPS = 40
SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//"},
    **{"mod": "%", "pow": "**", "lshift": "<<", "rshift": ">>", "and": "&", "or": "|", "xor": "^"},
}
FORMS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in SIGNS.items()},
    **{f"i{name}": f"{{0}} {sign}= {{1}}" for name, sign in SIGNS.items()},
    **{"eq": "{0} == {1}", "ne": "{0} != {1}", "lt": "{0} < {1}", "le": "{0} <= {1}"},
    **{"gt": "{0} > {1}", "ge": "{0} >= {1}", "neg": "-{0}", "pos": "+{0}", "invert": "~{0}"},
    **{"contains": "{1} in {0}", "getitem": "{0}[{1}]", "missing": "{0}[{1}]"},
    **{"setitem": "{0}[{1}] = {2}", "delitem": "del {0}[{1}]", "take": "list(islice({0}, {1}))"},
    **{"setattr": "{0}.{1} = {2}", "delattr": "del {0}.{1}"},
    **{"enter": "{0}.__enter__()", "exit": "{0}.__exit__(...)"},
}


def counterexample(seen: Sequence[Observation], mismatch: Mismatch) -> Counterexample | None:
    if mismatch.wanted:  # the check may have made further calls before it judged this one
        seen = seen[: next((n for n, s in enumerate(seen, 1) if s is mismatch.about), None)]
    seen = _with_iteration_as_list(seen)
    last = seen[-1]
    if last.operation in ("source", "signature"):
        return None
    uses_objects = last.subject is not None or any(map(is_remote, last.given))
    steps = [
        step
        for step in seen[:-1]
        if step.operation == "assign" or (uses_objects and _bears_on_objects(step))
    ]
    if last.args is None and not steps:
        return None
    script = _Script({step.name: step.parameters for step in seen if step.args is None})
    lines = [*(script.line(step, binds=True) for step in steps), script.line(last, binds=False)]
    counted = [(line, len(list(run))) for line, run in groupby(lines)]
    lines = [line if count == 1 else f"for _ in range({count}): {line}" for line, count in counted]
    if len(lines) > MAX_STEPS:
        lines[3 : 4 - MAX_STEPS] = [f"# {len(lines) - MAX_STEPS + 1} more steps"]
    call = "\n".join([*sorted(script.imports), *lines, *script.notes])
    yours, expected = show(last.value), mismatch.expected
    if mismatch.wanted and mismatch.about is last:
        yours, expected = told_apart(last.value, *mismatch.wanted)
    return Counterexample(call, _outcome(last, mismatch, yours), expected)


def _with_iteration_as_list(seen: Sequence[Observation]) -> Sequence[Observation]:
    """Going through an object to its end is one step, whose result is the items."""
    last = seen[-1]
    if (last.operation, last.raised) != ("next", "StopIteration"):
        return seen
    for at, start in enumerate(seen):
        rest = seen[at + 1 : -1]
        if start.operation == "iter" and start.value is last.subject:
            if any(step.operation not in ("next", "len", "iter") for step in rest):
                continue
            items = [s.value for s in rest if s.operation == "next" and s.subject is last.subject]
            return [*seen[:at], replace(start, operation="list", value=items)]
    return seen


def _bears_on_objects(step: Observation) -> bool:
    if step.args is None:  # an attribute matters if later steps use it
        return False
    objects = (step.subject, step.value, *step.given)
    return step.operation not in ("source", "signature") and any(map(is_remote, objects))


def _outcome(last: Observation, mismatch: Mismatch, value: str) -> str:
    if last.raised:
        return f"raised {last.raised}"
    if mismatch.kind in UNFINISHED:
        return "no result"
    text = without_addresses(f"a {value.strip('<>')}" if last.drawn else value)
    if last.heard:
        text += f"\nand printed {show(last.heard)}"
    if last.changed:
        text += f"\nand left its arguments as\n{last.changed}"
    return text


class _Script:
    def __init__(self, parameters: dict[str, tuple[str, ...]]) -> None:
        """`parameters` are those of the student's own functions, which may have renamed them."""
        self.imports: set[str] = set()
        self.notes: dict[str, None] = {}  # comments on what could not be written out
        self._parameters = parameters
        self._variables: dict[int, str] = {}

    def line(self, step: Observation, *, binds: bool) -> str:
        text = self._expression(step)
        made = step.value
        if not binds or not is_remote(made) or ref(made).source is not step:
            return text
        stem = type(made).__name__.lower()
        stem = stem if stem.isidentifier() and not keyword.iskeyword(stem) else "value"
        taken = sum(name.rstrip("0123456789") == stem for name in self._variables.values())
        if step.operation.removeprefix("i") in SIGNS and step.operation not in SIGNS:
            self._variables[id(made)] = self._value(step.subject)  # `+=` binds by itself
            return text
        self._variables[id(made)] = f"{stem}{taken + 1}"
        return f"{self._variables[id(made)]} = {text}"

    def _expression(self, step: Observation) -> str:
        name = f"{self._value(step.subject)}.{step.attribute}" if step.attribute else step.name
        if step.args is None:
            return name
        # What an object was compared with may be the answer.
        parts = [self._value(a) if is_remote(a) or not step.compares else "..." for a in step.args]
        if step.operation == "assign":
            return f"{step.args[0]} = {parts[1]}" if parts[1:] else f"del {step.args[0]}"
        if step.operation in ("setattr", "delattr"):
            parts[1] = step.args[1]
        if step.operation == "take":
            self.imports.add("from itertools import islice")
        if step.operation in FORMS:
            return FORMS[step.operation].format(*parts)
        names = () if step.operation else self._parameters.get(step.name, ())
        if len(parts) <= len(names) and all(map(str.isidentifier, names)):
            parts = [f"{key}={part}" for key, part in zip(names, parts, strict=False)]
        parts += [f"{key}={self._value(value)}" for key, value in step.kwargs.items()]
        return bracketed(f"{step.operation or name}(", parts, ")")

    def _value(self, value: object) -> str:
        if id(value) in self._variables:
            return self._variables[id(value)]
        if is_remote(value):
            source = ref(value).source
            if source and source.attribute and source.args is None and source.value is value:
                return self._expression(source)
            is_whole = source is None or source.value is value
            return ref(value).name if is_whole else show(value)
        try:
            code, imports = as_code(value)
        except NotWritable as why:
            self.notes[f"# This input {why}, so it cannot be run as it stands."] = None
            return f"\n{show(value)}\n" if is_pandas(value) else show(value)
        self.imports |= imports
        return code
