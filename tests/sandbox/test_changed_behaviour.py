import pytest

from autograder.sandbox.shell.changed_behaviour import no_longer_done

GIVEN = """import numpy as np
X, y = np.eye(5, 2), np.ones(5)
results, pair = np.linalg.lstsq(X, y), (1.0, np.ones(1))
"""


@pytest.mark.parametrize(
    ("line", "once_ran"),
    [
        ("y - X @ results", False),
        ("results * X", False),
        ("X @ pair", True),
        ("X * pair", True),
        ("2 * np.array(pair)", True),
    ],
)
def test_unequal_rows_are_put_down_to_the_version_only_if_the_shapes_fit(tmp_path, line, once_ran):
    (cell := tmp_path / "cell.py").write_text(GIVEN + line)
    with pytest.raises(ValueError, match="inhomogeneous") as caught:
        exec(compile(cell.read_text(), cell, "exec"), {})
    assert bool(no_longer_done(caught.value)) == once_ran
