import json
import subprocess
import sys
import time
import tracemalloc

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat import v3, v4

from autograder.model.records import Cell, Notebook
from autograder.notebooks.reader import MAX_CELLS, Unreadable, read_notebook

seeded = settings(derandomize=True, database=None, deadline=None)
CELLS = (Cell("markdown", "# Zoë"), Cell("code", "x = 1\ny = 2"))
CLEAN = v4.new_notebook(
    cells=[v4.new_markdown_cell(CELLS[0].source), v4.new_code_cell(CELLS[1].source)]
)
TEXT = nbformat.writes(CLEAN)
KEYS = st.sampled_from(
    ["cells", "worksheets", "source", "input", "cell_type", "metadata", "otter", "tags", "tests"]
)
JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4) | st.just("code"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


def changed(cell=(), **fields):
    cells = [dict(each, **dict(cell)) for each in CLEAN.cells]
    return json.dumps({**CLEAN, "cells": cells, **fields}).encode()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(),
        changed(metadata=None, stray=1, nbformat="4"),
        changed(metadata={"kernelspec": {"name": "conda-env-x"}, "colab": {}, "otter": 1}),
        changed(metadata={"kernelspec": "python", "language_info": []}),
        changed({"id": "same", "metadata": [], "outputs": [{"output_type": "odd"}]}),
        changed({"outputs": [float("nan"), "\ud83d"]}),
        TEXT.replace('"code"', '"Code."').replace('"markdown"', "null").encode(),
    ],
    ids=range(9),
)
def test_however_it_was_saved(content):
    assert read_notebook(content, "a.ipynb") == Notebook(CELLS)


def test_version_3():
    cells = [v3.new_text_cell("markdown", CELLS[0].source), v3.new_code_cell(CELLS[1].source)]
    old = v3.new_notebook(worksheets=[v3.new_worksheet(cells=cells)])
    assert read_notebook(v3.writes_json(old).encode(), "a.ipynb") == Notebook(CELLS)


def test_otters_metadata():
    tagged = {"metadata": {"tags": ["otter_ignore"], "otter": {"tests": ["q1"]}}}
    read = read_notebook(changed(tagged, metadata={"otter": {"assignment_name": "lab"}}), "a")
    assert (read.assignment, read.cells[1].ignored, read.cells[1].tests) == ("lab", True, ("q1",))


def test_a_script_is_one_cell():
    assert read_notebook(b"\xef\xbb\xbfx = 1\r\ny = 2", "a.PY") == Notebook(CELLS[1:])


def test_python_under_another_kernels_name():
    content = changed({"source": "import numpy as np"}, metadata={"kernelspec": {"name": "ir"}})
    assert len(read_notebook(content, "a.ipynb").cells) == 2


@pytest.mark.parametrize(
    "content, cause",
    [
        (b" \n", "is empty"),
        (b'{\n "cells": [\n  {"source": "x', "is cut short at line 3"),
        (b'{\n "cells": [\n<<<<<<< HEAD\n ]}', "merge conflict markers at line 3"),
        (b'{\n "cells": [,\n ], "metadata": {}}', "damaged at line 2"),
        (b'{\n"cells": [{"source": "\xe9"}]}', "not utf-8 text at line 2"),
        (b'{"cells": [],\n}', "damaged at line"),
        (b"<!DOCTYPE html><html>", "an HTML page"),
        (b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        (b"import numpy", "line 1 is not JSON"),
        (b"[]", "JSON, but not a notebook"),
        (b"{}", "it has no cells"),
        (b'{"x":' + b"[" * 100_000, "nested too deeply"),
        (changed(metadata={"kernelspec": {"language": "R"}}), "written in R"),
        (changed(cells=[{}] * (MAX_CELLS + 1)), "more than 10,000 cells"),
    ],
    ids=range(14),
)
def test_the_cause_is_named(content, cause):
    with pytest.raises(Unreadable, match=rf"^a\.ipynb .*{cause}"):
        read_notebook(content, "a.ipynb")


def test_saved_outputs_cost_little():
    content = changed({"outputs": [{"text": ["0123456789\n"] * 750_000}]})
    began = time.process_time()
    assert read_notebook(content, "a.ipynb") == Notebook(CELLS)
    assert time.process_time() - began < 0.5


def test_no_heavy_import():
    code = "import sys, autograder.intake.take_in; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    assert not {"otter", "nbformat", "openpyxl"} & set(loaded)


@seeded
@given(st.lists(st.text().filter(lambda text: "\r" not in text), max_size=4), st.booleans())
def test_sources_survive_nbformat(sources, wide):
    text = nbformat.writes(v4.new_notebook(cells=list(map(v4.new_code_cell, sources))))
    read = read_notebook(text.encode("utf-16" if wide else "utf-8"), "a.ipynb")
    assert [cell.source for cell in read.cells] == sources


@seeded
@given(st.integers(0, len(TEXT.encode()) - 1))
def test_a_cut_file_is_never_read(length):
    with pytest.raises(Unreadable):
        read_notebook(TEXT.encode()[:length], "a.ipynb")


@seeded
@given(st.binary() | JSON.map(lambda value: json.dumps({"cells": [value]}).encode()))
def test_anything_is_read_or_refused(content):
    try:
        assert isinstance(read_notebook(content, "a.ipynb"), Notebook)
    except Unreadable as error:
        assert str(error).startswith("a.ipynb ")


@pytest.mark.parametrize(
    "outputs",
    [
        [{"text": "{" * 1_100_000}],
        [{"text": '{[,\\"' * 2_100_000}, float("nan")],
        [{"data": {"application/json": [{}] * 1_100_000}}],
    ],
    ids=["printed", "printed in loose JSON", "plotted"],
)
def test_what_outputs_hold_is_no_ground_for_refusal(outputs):
    content = changed({"outputs": outputs})
    assert read_notebook(content, "a.ipynb") == Notebook(CELLS)


@pytest.mark.parametrize("start", [b'{"cells": [', b'{"worksheets": [', b'{"a": NaN, "b": ['])
def test_a_bomb_is_refused_without_being_built(start):
    content = start + b"{}," * 10_000_000 + b"{}]}"
    tracemalloc.start()
    with pytest.raises(Unreadable):
        read_notebook(content, "a.ipynb")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(content)
