"""The manual's commands and examples work, and it leaves nothing out."""

import json
import re
import shlex
import subprocess
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import click
import pytest

from autograder.cli import COMMANDS, main
from autograder.formats.config import Settings, read_config
from autograder.formats.native.question_config import QuestionConfig
from autograder.model.late_policy import LatePolicy
from autograder.model.limits import Limits
from tests.tiny import REPOSITORY, autograder, command, grades

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def page(name):
    return (REPOSITORY / name).read_text("utf-8")


def blocks(name, language):
    return [text for _, text in re.findall(rf"(?ms)^(`{{3,}}){language}\n(.*?)^\1$", page(name))]


def commands(name):
    lines = "".join(blocks(name, "sh")).replace("\\\n", "").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("autograder ")
    ]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    rows = page("docs/reference.md").splitlines()
    assert any(row.startswith(f"| `{name}") for row in rows)
    for parameter in main.get_command(None, name).params:
        if isinstance(parameter, click.Option):
            for option in parameter.opts + parameter.secondary_opts:
                assert any(f"`{option}" in row and f"`{name}`" in row for row in rows), option


@pytest.mark.parametrize(
    ("kind", "name"),
    [(Settings, "reference"), (Limits, "sandbox"), (LatePolicy, "lms"), (QuestionConfig, "author")],
)
def test_every_key_is_documented(kind, name):
    assert [
        key for key in kind.__struct_fields__ if f"`{key}`" not in page(f"docs/{name}.md")
    ] == []


def test_the_config_example_loads(tmp_path):
    (example,) = blocks("docs/reference.md", "json")
    (tmp_path / "config").write_text(example)
    assert read_config(tmp_path / "config").otter["seed"] == json.loads(example)["seed"]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_and_options_exist(path):
    for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8")):
        assert (path.parent / target).exists(), target
    for name, *arguments in commands(path.relative_to(REPOSITORY)):
        called = main.get_command(None, name)
        if isinstance(called, click.Group):
            called = called.commands[arguments[0]]
        known = {option for p in called.params for option in p.opts}
        assert {each for each in arguments if each.startswith("--")} <= known


def test_the_readmes_commands_run(tmp_path):
    assert blocks("README.md", "sh")[0] == "make demo\nmake test\n"
    assert "\t$(BIN)/autograder demo\n" in page("Makefile")
    assert autograder(tmp_path, "init", ".").returncode == 0
    assert autograder(tmp_path, "demo", "--students", 5).returncode == 0
    rows = grades(tmp_path / "grading", "lab")
    assert rows["synthetic-blank"]["auto"] == "0"
    assert all(
        rows[f"synthetic-{k}"]["auto"] == rows["synthetic-001"]["auto_possible"]
        for k in ("crash", "hang")
    )
    grade, review = commands("README.md")
    assert "5 graded (0 run" in autograder(tmp_path, *grade).stdout
    with subprocess.Popen(
        command(*review, "--port", 0), cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as server:
        link = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
        try:
            assert build_opener(ProxyHandler({}), HTTPCookieProcessor()).open(link).status == 200
        finally:
            server.terminate()


def test_the_authoring_guides_example_verifies(tmp_path):
    (tmp_path / "otter_config.json").write_text(page("otter_config.json"))
    assert autograder(tmp_path, "new", "stats").returncode == 0
    (checks,) = blocks("docs/author.md", "python")[:1]
    (answers,) = blocks("docs/author.md", "markdown")
    hidden = tmp_path / Path(checks.splitlines()[0].removeprefix("# "))
    assert checks.partition("\n")[2] == hidden.read_text("utf-8")
    as_new = hidden.with_name("answers.md").read_text("utf-8")
    assert all(entry.strip() in as_new for entry in answers.split("\n\n"))
    (verify,) = commands("docs/author.md")
    assert "stats: passed" in autograder(tmp_path, *verify).stdout
    assert autograder(tmp_path, "new", "stats").returncode == 2
