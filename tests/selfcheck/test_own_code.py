import linecache
import shutil
import signal

import pytest

from autograder.formats.native.course import load_native
from autograder.formats.native.starter import refresh_starter
from tests.tiny import REPOSITORY


def run(names, source):
    """As IPython does, it keeps the cell's text."""
    name = f"<input {hash(source)}>"
    linecache.cache[name] = len(source), None, f"{source}\n".splitlines(keepends=True), name
    exec(compile(source, name, "exec"), names)


def test_an_error_comes_with_its_line_and_what_was_printed(kernel):
    run(
        kernel.names,
        "def half(n):\n    print('<n> is', n)\n    return n / 0\ndouble = lambda n: half(n)",
    )
    shown = kernel.grader.check("double")
    assert "at line 3 of its cell: `return n / 0`" in shown.text and "in `half`" in shown.text
    assert "<n> is 3" in shown.text and "&lt;n&gt; is 3" in shown.html


def test_an_interrupt_names_the_function_that_was_running(kernel):
    stop = f"signal.raise_signal({int(signal.SIGINT)})"
    run(kernel.names, f"import signal\ndef spin():\n    {stop}\ndef double(n):\n    spin()")
    with pytest.raises(KeyboardInterrupt, match=r"in `spin` \(called from `double`\), at line 3"):
        kernel.grader.check("double")


def test_an_untouched_function_is_called_so(kernel):
    run(kernel.names, 'def double(n):\n    """Twice n."""\n    ...')
    text = kernel.grader.check("double").text
    assert "looks untouched" in text and "path" not in text


def test_each_plot_mistake_that_a_public_check_names_has_a_hint(kernel, tmp_path, monkeypatch):
    for side in ("assignments", "solutions"):
        shutil.copytree(REPOSITORY / side / "gaussians", tmp_path / side / "gaussians")
    refresh_starter(tmp_path, "gaussians")
    monkeypatch.chdir(tmp_path / "assignments/gaussians")
    loaded, names = load_native(tmp_path, "gaussians"), kernel.names
    public = (tmp_path / "assignments/gaussians/test_gaussians.py").read_text("utf-8")
    run(names, 'grader = Notebook("gaussians")')
    for step in loaded.master.steps:
        if step.question != "marginals" and (step.is_answer or "import numpy" in step.source):
            run(names, step.source)
    failed = 0
    for known in loaded.answers:
        if known.question in ("contour", "scatter", "normal_plot") and f'"{known.name}"' in public:
            before = dict(names)
            run(names, known.source)
            shown = names["grader"].check(known.question)
            names.update(before)
            if "✗" in shown.text:
                failed += 1
                assert "Hint:" in shown.text and "data:image/svg+xml" in shown.html, known.name
    assert failed >= 8
