import random

from IPython.core.inputtransformer2 import TransformerManager

from autograder.sandbox.shell.plain_cells import Transformers

PIECES = [*"x=%!?,;/()'#\\", "!=", " = ", " ", "\n", "\n", "ls", "f(1)", "\\\n", '"""', "\f"]


def test_a_cell_is_transformed_as_ipython_would():
    draw, changed = random.Random(0), 0
    for _ in range(4000):
        cell = "".join(draw.choices(PIECES, k=draw.randint(1, 7)))
        try:
            wanted = TransformerManager().transform_cell(cell)
        except Exception:  # which IPython reports as the cell's error
            continue
        assert Transformers().transform_cell(cell) == wanted, cell
        changed += "get_ipython" in wanted
    assert changed > 400
