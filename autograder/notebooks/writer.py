"""A notebook as an .ipynb file, without outputs."""

import json
from typing import Any

from autograder.model.records import Cell, Notebook


def to_file(notebook: Notebook) -> bytes:
    cells = [_cell(cell, number) for number, cell in enumerate(notebook.cells, start=1)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    content = {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}
    return json.dumps(content, indent=1).encode()


def _cell(cell: Cell, number: int) -> dict[str, Any]:
    written: dict[str, Any] = {"id": f"cell-{number}", "cell_type": cell.kind, "metadata": {}}
    if cell.ignored or cell.tests:
        written["metadata"]["otter"] = {"ignore": cell.ignored, "tests": cell.tests}
    if cell.attachments:  # browsers tell a picture's kind from its content
        written["attachments"] = {name: {"image/png": data} for name, data in cell.attachments}
    if cell.kind == "code":
        written |= {"execution_count": None, "outputs": []}
    return written | {"source": cell.source}
