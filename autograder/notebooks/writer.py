"""A notebook as an .ipynb file, without outputs."""

from typing import Any

from autograder.model.records import Cell, Notebook

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def to_file(notebook: Notebook) -> bytes:
    from nbformat import v4  # slow to load, and few commands write a notebook

    written = v4.new_notebook(metadata={"kernelspec": KERNEL})
    for number, cell in enumerate(notebook.cells, start=1):
        new_cell = getattr(v4, f"new_{cell.kind}_cell")
        written.cells.append(new_cell(cell.source, id=f"cell-{number}"))
        written.cells[-1].update(_extras(cell))
    return str(v4.writes(written, split_lines=False)).encode(errors="replace")


def _extras(cell: Cell) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    if cell.ignored or cell.tests:
        extras["metadata"] = {"otter": {"ignore": cell.ignored, "tests": list(cell.tests)}}
    if cell.grade_id:
        extras.setdefault("metadata", {})["nbgrader"] = {"grade_id": cell.grade_id}
    if cell.attachments:  # browsers tell a picture's kind from its content
        extras["attachments"] = {name: {"image/png": data} for name, data in cell.attachments}
    return extras
