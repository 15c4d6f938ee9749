"""Generates an Otter Assign master whose given cells load a large CSV file with pandas."""

from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import pandas as pd

from benchmarks.common import MB

ROWS_IN_A_BLOCK = 20_000
CONFIG = """# ASSIGNMENT CONFIG
name: trips
files: [trips.csv]
export_cell: false
generate: true"""
GIVEN = [
    "import numpy as np\nimport pandas as pd",
    'trips = pd.read_csv("trips.csv")\ntrips.head()',
]
# Each answer, and what its test compares it with.
QUESTIONS = {
    "mean_fare": ('trips["fare"].mean()', "mean_fare"),
    "long_trips": ('(trips["km"] > 10).sum()', "long_trips"),
    "tips": ('trips.groupby("passengers")["tip"].mean()', "tips.loc[2]"),
    "busiest": ('trips["hour"].value_counts().head(3)', "busiest.iloc[0]"),
    "by_card": ('(trips["payment"] == "card").mean()', "by_card"),
    "correlation": ('trips["km"].corr(trips["minutes"])', "correlation"),
}


def write_master(folder: Path, megabytes: int) -> Path:
    folder.mkdir(parents=True)
    _write_table(folder / "trips.csv", megabytes)
    names: dict[str, Any] = {"trips": pd.read_csv(folder / "trips.csv")}
    new: Any = nbformat.v4
    cells = [new.new_raw_cell(CONFIG), *map(new.new_code_cell, GIVEN)]
    for name, (answer, compared) in QUESTIONS.items():
        names[name] = eval(answer, names)
        test = f"assert np.isclose({compared}, {float(eval(compared, names))})"
        cells += [
            new.new_raw_cell(f"# BEGIN QUESTION\nname: {name}\npoints: 1"),
            new.new_markdown_cell(f"Work out `{name}`."),
            new.new_raw_cell("# BEGIN SOLUTION"),
            new.new_code_cell(f"{name} = {answer} # SOLUTION\n{name}"),
            new.new_raw_cell("# END SOLUTION"),
            new.new_raw_cell("# BEGIN TESTS"),
            new.new_code_cell(f"assert {name} is not ..."),
            new.new_code_cell(f"# HIDDEN\n{test}"),
            new.new_raw_cell("# END TESTS"),
            new.new_raw_cell("# END QUESTION"),
        ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    (folder / "trips.ipynb").write_text(new.writes(notebook), "utf-8")
    return folder / "trips.ipynb"


def _write_table(path: Path, megabytes: int) -> None:
    """One block of random rows, again and again: pandas writes far more slowly than it reads."""
    draw, size = np.random.default_rng(0), ROWS_IN_A_BLOCK
    km = draw.gamma(2, 2.5, size)
    block = pd.DataFrame(
        {
            "hour": draw.integers(24, size=size),
            "passengers": draw.integers(1, 6, size),
            "km": km,
            "minutes": km * draw.uniform(2, 5, size),
            "fare": 3 + 2.2 * km,
            "tip": draw.gamma(1, 2, size),
            "latitude": draw.normal(40.7, 0.05, size),
            "longitude": draw.normal(-74, 0.05, size),
            "payment": draw.choice(["card", "cash", "voucher"], size),
        }
    )
    header, _, rows = block.round(5).to_csv(index=False).encode().partition(b"\n")
    path.write_bytes(header + b"\n" + rows * -(-megabytes * MB // len(rows)))
