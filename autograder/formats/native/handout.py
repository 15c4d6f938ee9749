"""handout.zip: the starter, the data, the public checks, and the part of us that runs them."""

from pathlib import Path, PurePosixPath

from autograder.formats import packing
from autograder.formats.native.course import PUBLIC, NativeAssignment
from autograder.formats.native.starter import rules, starter_files
from autograder.selfcheck.outline import PARTS

NEEDED = (
    *("jupyterlab>=4", "jinja2>=3.1", "markdown-it-py>=3", "mdit-py-plugins>=0.4"),
    *("contourpy", "matplotlib>=3.10,<3.12", "wrapt>=1.16"),
    *("msgspec>=0.19", "numpy>=2", "packaging", "platformdirs", "pytest>=9", "requests"),
)
STARTED_BY_NAME = "autograder.selfcheck.dry_run_process"
README = """# {title}

With Python 3.11 or later, in this folder:

    python -m pip install -r requirements.txt
    python -m jupyterlab {name}.ipynb

The notebook says what to do, and how to hand it in. Keep it in this folder, beside its checks.

## How it is graded

{rules}

`grader.export()` runs the saved notebook in just this way, and shows you the result.
If your course sent you a personal link, `grader.submit()` hands the notebook in as well.

## On Google Colab

Open the notebook with File > Upload notebook, upload `handout.zip` in the Files pane, and run this
in a new first cell. Hand in the file that File > Download > Download .ipynb gives.

    !unzip -qn /content/handout.zip -d /content
    %cd /content/{name}
    %pip install -q {on_colab}
"""


def public_checks(loaded: NativeAssignment) -> dict[str, bytes]:
    """With all else that lies beside them, by its path in the handout."""
    files = {}
    for path, content in loaded.files.items():
        side, part, *inner = PurePosixPath(path).parts
        if side == PUBLIC:
            is_own = part == loaded.assignment.name
            files["/".join(inner if is_own else [PARTS, part, *inner])] = content
    return files


def make_handout(root: Path, loaded: NativeAssignment) -> bytes:
    name = loaded.assignment.name
    files = loaded.data | public_checks(loaded)
    code = packing.python_files(files)
    ours = [module for source in code for module in packing.modules_imported(source)]
    imported = packing.libraries(loaded, [*code, *loaded.sources])
    lines = packing.requirements(loaded, [*NEEDED, *imported])
    on_colab = " ".join(f'"{line}"' for line in lines if not line.startswith("jupyterlab"))
    readme = README.format(
        title=loaded.assignment.title, name=name, on_colab=on_colab, rules=rules(loaded)
    )
    files.setdefault("README.md", readme.encode())
    files[packing.REQUIREMENTS] = "".join(f"{line}\n" for line in lines).encode()
    files |= {path.name: content for path, content in starter_files(root, name).items()}
    files |= packing.own_source("autograder.selfcheck.notebook", STARTED_BY_NAME, *ours)
    return packing.zipped({f"{name}/{path}": content for path, content in files.items()})
