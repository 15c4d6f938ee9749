import io
import json
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import nbformat
import pytest
from nbclient import NotebookClient

from autograder.formats import packing
from autograder.formats.loading import assignment_names
from autograder.formats.native.course import load_native
from autograder.formats.native.handout import make_handout
from autograder.model.records import Cell, Notebook
from autograder.notebooks.writer import to_file
from tests.tiny import MASTER, REPOSITORY, RIGHT, autograder, grades, make_course

SHORTEST_SECRET = 30


def handout(root, name):
    with ZipFile(io.BytesIO(make_handout(root, load_native(root, name)))) as archive:
        return {path.removeprefix(f"{name}/"): archive.read(path) for path in archive.namelist()}


def lines(text):
    plain = (line.removesuffix("# SOLUTION").strip() for line in text.splitlines())
    return {line for line in plain if len(line) >= SHORTEST_SECRET}


def text_of(path, content):
    if path.endswith(".ipynb"):
        return "\n".join("".join(cell["source"]) for cell in json.loads(content)["cells"])
    return content.decode()


@pytest.fixture(scope="module")
def secrets():
    """Each line in solutions/, but for those that the author also wrote for students."""
    found, given = set(), set()
    for name in assignment_names(REPOSITORY):
        package = load_native(REPOSITORY, name)
        for path, content in package.files.items():
            (found if path.startswith("solutions/") else given).update(lines(content.decode()))
        for step in package.master.steps:
            shown = re.sub(r"(?s)# BEGIN SOLUTION.*?# END SOLUTION", "", step.source)
            given |= lines(re.sub(r".*# SOLUTION", "", shown))
        given |= lines("\n".join(package.master.given_text))
        for question in package.assignment.questions:
            found |= lines("\n".join([question.solution, *(r.text for r in question.rubric)]))
        for answer in package.answers:
            found |= lines(f"{answer.source}\n{answer.hint}")
    public = "\n".join(given)
    return {s for s in found if s not in public and not s.startswith(("import ", "from "))}


@pytest.mark.parametrize("name", assignment_names(REPOSITORY))
def test_a_handout_holds_nothing_from_solutions(name, secrets):
    files = handout(REPOSITORY, name)
    assert len(secrets) > 500
    assert {Path(path).suffix for path in files} <= {
        ".py",
        ".ipynb",
        ".txt",
        ".md",
        ".json",
        ".html",
    }
    assert not [path for path in files if re.search("hidden|solutions|shipped|answers.md", path)]
    for path, content in files.items():
        if path.startswith("autograder/"):  # the package, which knows nothing of any assignment
            assert content == (REPOSITORY / path).read_bytes()
        else:
            text = text_of(path, content)
            assert not [secret for secret in secrets if secret in text], path


def test_its_code_needs_only_its_requirements(tiny_course):
    files = handout(tiny_course, "tiny")
    imported = {
        module.partition(".")[0]
        for source in packing.python_files(files)
        for module in packing.modules_imported(re.sub(r"(?m)^( +)import .*", r"\1pass", source))
    }
    listed = packing.library_names(files["requirements.txt"].decode().splitlines())
    come_with_those = {"IPython", "PIL", "matplotlib_inline", "traitlets", "markupsafe"}
    providers = metadata.packages_distributions()
    for module in imported - sys.stdlib_module_names - come_with_those - {"autograder"}:
        assert set(packing.library_names(providers[module])) & set(listed), module
    assert not imported & {"fcntl", "grp", "pwd", "resource", "termios"}


def test_requirements_come_from_the_master_and_the_authors_list(tmp_path):
    imports = Cell("code", "import os, scipy.linalg\nfrom sklearn import svm\nimport psutil")
    root = make_course(tmp_path, [MASTER[0], imports, *MASTER[1:]])
    (root / "assignments/tiny/psutil.py").write_text("", "utf-8")
    (root / "assignments/tiny/requirements.txt").write_text("# mine\nNumPy==2.3\nsympy\n", "utf-8")
    listed = handout(root, "tiny")["requirements.txt"].decode().split()
    assert {"NumPy==2.3", "sympy", "scipy", "scikit-learn"} <= set(listed)
    assert not [line for line in listed if line.startswith(("numpy", "psutil", "os", "otter"))]


def test_a_combined_handout_finds_the_checks_of_its_parts(tmp_path):
    root = make_course(tmp_path / "course")
    (root / "solutions/all").mkdir()
    master = Notebook((Cell("markdown", "# All"), Cell("raw", "# INCLUDE tiny")))
    (root / "solutions/all/all.ipynb").write_bytes(to_file(master))
    ZipFile(io.BytesIO(make_handout(root, load_native(root, "all")))).extractall(tmp_path)
    code = f"from autograder import Notebook\n{RIGHT[1]}\nprint(Notebook('all').check('double'))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "all")
    assert b"1 of 1 public check passed" in printed
    assert (tmp_path / "all/data/numbers.csv").exists()


def test_a_real_kernel_runs_the_starter_and_its_export_is_graded(tiny_course, tmp_path):
    made = make_handout(tiny_course, load_native(tiny_course, "tiny"))
    ZipFile(io.BytesIO(made)).extractall(tmp_path)
    folder = tmp_path / "tiny"
    notebook = nbformat.read(folder / "tiny.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("import autograder; autograder.__file__"))
    client = NotebookClient(notebook, resources={"metadata": {"path": folder}})

    def shown():
        for position, cell in enumerate(notebook.cells):
            client.execute_cell(cell, position)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        assert {output.output_type for output in outputs} == {"execute_result"}
        return "\n".join(output.data["text/plain"] for output in outputs)

    with client.setup_kernel():
        blank = shown()
        answers = iter(RIGHT)
        for cell in notebook.cells:
            if "otter_answer_cell" in cell.metadata.get("tags", ()):
                cell.source = next(answers, "It makes more.")
        nbformat.write(notebook, folder / "my copy.ipynb")
        solved = shown()
    assert str(folder / "autograder") in blank
    assert "double: 0 of 1 public check passed" in blank and "untouched starter" in blank
    assert "double: 1 of 1 public check passed" in solved and "Warning" not in solved
    autograder(tiny_course, "grade", "tiny", folder / "tiny-submission.zip", "--out", tmp_path)
    assert [row["auto"] for row in grades(tmp_path).values()] == ["4"]


def test_run_all_from_a_subfolder_goes_past_a_skipped_answer(tmp_path):
    given = Cell("code", "import numpy as np\nnp.random.seed = 42\nprint(x + 1)")
    root = make_course(tmp_path / "course", [*MASTER[:7], given, *MASTER[7:]])
    ZipFile(io.BytesIO(make_handout(root, load_native(root, "tiny")))).extractall(tmp_path)
    folder = tmp_path / "tiny/my work"
    folder.mkdir()
    notebook = nbformat.read(tmp_path / "tiny/tiny.ipynb", as_version=4)
    next(cell for cell in notebook.cells if cell.source.startswith("def double")).source = RIGHT[1]
    nbformat.write(notebook, folder / "tiny.ipynb")
    # As on a student's machine, where the package is not installed.
    forget = f"import sys; sys.path[:] = [p for p in sys.path if p != {str(REPOSITORY)!r}]"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(forget))
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    check_all, export = (cell.outputs[0].data["text/plain"] for cell in notebook.cells[-2:])
    assert "1 of 1 questions pass" in check_all and "1 of 1 questions pass" in export
    assert "`x` are still `...`" in export and (folder / "tiny-submission.zip").exists()


def test_an_old_python_or_a_missing_library_gets_a_plain_message():
    for before, said in [
        (
            "sys.version_info = (3, 10, 4)",
            "need Python 3.11 or later, and this kernel is Python 3.10",
        ),
        ("sys.modules['msgspec'] = None", "pip install -r requirements.txt"),
    ]:
        code = f"import sys; {before}; from autograder import Notebook"
        assert (
            said
            in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
        )


def test_it_says_where_questions_are_checked_and_which_libraries_there_are(tmp_path):
    root = make_course(tmp_path)
    (root / "assignments/tiny/requirements.txt").write_text("SymPy>=1\n--pre\n", "utf-8")
    files = handout(root, "tiny")
    for path in ("README.md", "tiny.ipynb"):
        text = text_of(path, files[path])
        assert "last `grader.check`" in text and "`scikit-learn`, `scipy`, `sympy`." in text


def test_requirements_name_a_library_however_pip_spells_it():
    lines = ["Scikit_Learn>=1  # why", "dask[array]; os_name=='posix'", "rich==14 --hash=sha256:0"]
    lines += ["mine @ file:///mine.whl", "sympy==1.13 \\", "-r more.txt", "./lib", "git+file:///a"]
    assert packing.library_names(lines) == ["dask", "mine", "rich", "scikit-learn", "sympy"]
