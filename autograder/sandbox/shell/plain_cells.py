"""Spares cells of plain Python the passes in which IPython looks for its own syntax."""

import re

from IPython.core.inputtransformer2 import TransformerManager

# All that its token transformers can match holds one of these.
MAY_ESCAPE = re.compile(r"[%?]|!(?!=)|^\s*[,;/]")


class Transformers(TransformerManager):
    def do_token_transforms(self, lines: list[str]) -> list[str]:
        if not any(map(MAY_ESCAPE.search, lines)):
            return lines
        transformed: list[str] = super().do_token_transforms(lines)  # type: ignore[no-untyped-call]
        return transformed


def may_await(cell: str) -> bool:
    return "await" in cell or "async" in cell
