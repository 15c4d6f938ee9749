"""answers.md: right and wrong answers, written once for the diagnosis, `verify` and the demo."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast, get_args

from autograder.formats.config import check_keys
from autograder.grading.answer_key import AnswerKind, KnownAnswer
from autograder.model.errors import Problem


def read_answers(path: Path, questions: Collection[str]) -> Iterator[KnownAnswer]:
    from markdown_it import MarkdownIt  # a worker reads no course, and need not wait for it

    if not path.exists():
        return
    # After a pasted no-break space, Markdown would take a heading for prose.
    text = path.read_text("utf-8-sig", errors="replace").replace("\xa0", " ")
    tokens = MarkdownIt().disable("inline").parse(text)
    question = kind = name = ""
    hint: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        place = f"{path}, line {token.map[0] + 1}" if token.map else ""
        tag = before.tag if before and token.type == "inline" else ""
        try:
            if tag == "h2":
                question, kind = token.content.strip("` "), ""
                check_keys([question], questions, "the question ")
            elif tag == "h3":
                kind, _, name = (part.strip() for part in token.content.partition(":"))
                hint = []
                check_keys([kind], get_args(AnswerKind), "the kind of answer ")
            elif tag == "p":
                hint.append(token.content)
            elif token.type == "fence":
                if not (question and kind):
                    raise Problem("put `## question` and `### right: a name` above this answer.")
                if kind == "wrong" and not (name and (hint or token.info == "markdown")):
                    raise Problem("a wrong answer needs `### wrong: its_id`, then its hint.")
                yield KnownAnswer(
                    question, cast(AnswerKind, kind), name, "\n\n".join(hint), token.content, place
                )
        except Problem as problem:
            raise Problem(f"{place}: {problem}") from problem
