"""nbclient is the reference for what a cell does."""

import base64
import hashlib
import io
from itertools import groupby

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

from autograder.sandbox.shell.cell_output import FORMS
from tests.sandbox.plots import EDGES, PRELUDE

NOTEBOOKS = {
    "last value": ["a = 2\na + 1", "_ * 2", "a;", "None", "{'k': list(range(40))}"],
    "streams": ["import sys\nprint('a', flush=True)\nprint('b', file=sys.stderr, flush=True)\n3"],
    "error": ["b = 1\nprint('before')\n[][0]\nb = 2", "b"],
    "syntax error": ["c = 1\nif c", "'c' in dir()"],
    "await": ["import asyncio\nawait asyncio.sleep(0, 'woke')"],
    "magics": ["%%capture kept\nprint('hi')", "kept.stdout", "%env COLOUR=red"],
    "shell": ["word = 'there'\n!echo hi {word}", "lines = !echo a\nlines"],
    "files": ["%%writefile helper.py\nn = 5", "import helper\nhelper.n", "%run helper.py\nn"],
    "display": ["from IPython.display import *\ndisplay(HTML('<b>x</b>'), Markdown('*y*'), 4)"],
    "clear": ["from IPython.display import clear_output\nprint(1)\nclear_output()\nprint(2)"],
    "figures": [
        "import matplotlib.pyplot as plt\nplt.plot([1]);",
        "plt.plot([1])\nplt.show()\nprint('between')\nplt.plot([2]);",
        "plt.plot([1])\nplt.close()",
    ],
    "pandas": [
        "import pandas as pd\nwide = pd.DataFrame([range(10**5, 10**5 + 18)] * 2)\nprint(wide)",
        "print(pd.DataFrame([range(30)]), pd.Categorical([c * 30 for c in 'abcd']))",
        "pd.reset_option('display.max_columns')\nprint(pd.get_option('display.max_columns'))",
    ],
    "main": ["__name__", "import pickle\nclass P: pass\ntype(pickle.loads(pickle.dumps(P())))"],
    "indented": ["    d = 4\n    d", ">>> d + 1"],
    "pictures": [f"{PRELUDE}{cell};" for cell in EDGES.values()],
}


def pixels(png, page="white"):
    picture = Image.open(io.BytesIO(png)).convert("RGBA")
    seen = Image.new("RGB", picture.size, page)
    seen.paste(picture, mask=picture)
    return f"{seen.size} {hashlib.sha256(seen.tobytes()).hexdigest()}"


def merged(outputs):
    streams = groupby(outputs, key=lambda output: output[0])
    return [(kind, "".join(text for _, text in group)) for kind, group in streams]


def theirs(cell):
    outputs, error = [], None
    for output in cell.outputs:
        if output.output_type == "error":
            error = output.ename
        elif output.get("text", "").startswith("UsageError"):
            error = "UsageError"
        elif output.output_type == "stream":
            outputs.append((output.name, output.text.replace("\r\n", "\n")))
        elif "image/png" in output.data:
            page = "black" if output.metadata.get("needs_background") == "dark" else "white"
            outputs.append(("png", pixels(base64.b64decode(output.data["image/png"]), page)))
        else:
            mime = next(mime for mime in FORMS if mime in output.data)
            outputs.append((FORMS[mime], output.data[mime]))
    return merged(outputs), error


def ours(cell):
    outputs = [
        (o.kind, pixels(o.image) if o.image else o.text)
        for o in cell.outputs
        if not o.text.startswith("UsageError")
    ]
    return merged(outputs), cell.error and cell.error.kind


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    cells = {name: list(map(nbformat.v4.new_code_cell, each)) for name, each in NOTEBOOKS.items()}
    notebook = nbformat.v4.new_notebook(cells=[cell for each in cells.values() for cell in each])
    resources = {"metadata": {"path": str(tmp_path_factory.mktemp("nbclient"))}}
    executed = iter(
        NotebookClient(notebook, allow_errors=True, resources=resources).execute().cells
    )
    return {name: [theirs(next(executed)) for _ in each] for name, each in cells.items()}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_cells_agree(grade, reference, name):
    assert [ours(cell) for cell in grade(*NOTEBOOKS[name]).cells] == reference[name]
