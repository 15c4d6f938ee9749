"""autograder.zip: Otter Generate's bundle, with the assignment and our own package inside."""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from msgspec import msgpack
from otter import generate

from autograder.formats import packing
from autograder.formats.config import FILE_NAME, PLUGIN, Config
from autograder.formats.otter.autograder_zip import OUR_PACKAGE
from autograder.formats.otter.private_api import CONDA_ENVIRONMENT
from autograder.formats.protocol import LoadedAssignment
from autograder.model.errors import Problem

# `otter grade` puts nothing but files/ and tests/ in its image, and only after setup.sh has run.
# So our package is not installed by that script: the entry script puts it on the path.
LIBRARY = "autograder-library"
ENTRY = "autograder.otter_bridge.container"
STARTED_BY_NAME = ("autograder.service.workers.process", "autograder.sandbox.guest.parent_process")
NEVER_CALLED = (
    "autograder.formats.otter.master_handout",
    "autograder.formats.otter.load_master",
    "autograder.service.workers.cluster",
    "autograder.formats.native.handout",
)
NEEDED = """
    ipython landlockpy markdown-it-py matplotlib matplotlib-inline msgspec numpy packaging pandas
    psutil pyseccomp pytest python-dateutil pyyaml scikit-learn scipy tzdata wrapt
"""
# Otter would refuse a bare notebook for `assignment_name` or `zips`, or unpickle a student's log.
LEFT_OUT = ("assignment_name", "grade_from_log", "zips")

RUN_OTTER = f'''"""Runs otter's autograder, with the plugin that this bundle carries."""

import sys
from pathlib import Path

source = Path(__file__).resolve().parent
sys.path[0] = str(source / "files" / "{LIBRARY}")

from {ENTRY} import main

main(source.parent)
'''
MORE_SETUP = f"""
# The sandbox needs libseccomp. Without Landlock it runs notebooks as an unprivileged user, who has
# to pass through /root to reach Python.
apt-get install -y libseccomp2
chmod o+x /root

# Fill matplotlib's font cache now, and not once a submission.
mamba run -n {CONDA_ENVIRONMENT} python -c "import matplotlib.pyplot"
"""
STAND_IN = b"# Otter takes this where it finds no notebook. The plugin then looks further.\n"
NO_TESTS = b"Otter needs this folder. The checks are run by the plugin in otter_config.json.\n"


def make_bundle(loaded: LoadedAssignment, config: Config) -> bytes:
    code = loaded.all_code
    try:
        files = _generated(loaded, config, code)
    except (ImportError, AttributeError, ValueError) as error:  # mostly a plugin that is not here
        raise Problem(f"Otter Generate cannot work with {FILE_NAME}: {error}") from error
    files["setup.sh"] += MORE_SETUP.encode()
    files["run_otter.py"] = RUN_OTTER.encode()
    files["tests/README.txt"] = NO_TESTS
    files["files/no_notebook.py"] = STAND_IN
    files[f"files/{OUR_PACKAGE}"] = msgpack.encode(loaded, order="deterministic")
    ours = [module for source in code for module in packing.modules_imported(source)]
    for path, content in packing.own_source(
        ENTRY, *STARTED_BY_NAME, loaded.kernel_module, *ours, without=NEVER_CALLED
    ).items():
        files[f"files/{LIBRARY}/{path}"] = content
    return packing.zipped(files)


def _generated(loaded: LoadedAssignment, config: Config, code: list[str]) -> dict[str, bytes]:
    settings = {
        key: value for key, value in loaded.assignment.otter_config.items() if key not in LEFT_OUT
    }
    # Ours goes first, so that no other meets the student's files, and each sees the real scores.
    settings["plugins"] = [PLUGIN, *config.other_plugins]
    # The versions that `verify` has just passed with.
    needed = (*NEEDED.split(), *packing.libraries(loaded, code))
    wanted = [f"{library}=={version(library)}" for library in needed]
    with TemporaryDirectory() as name:
        folder = Path(name)
        lines = packing.requirements(loaded, wanted)
        (folder / packing.REQUIREMENTS).write_text("\n".join(lines), "utf-8")
        (folder / FILE_NAME).write_text(json.dumps(settings), "utf-8")
        generate.main(
            tests_dir=name,
            output_path=str(folder / "made.zip"),
            config=str(folder / FILE_NAME),
            lang="python",
            requirements=str(folder / packing.REQUIREMENTS),
            no_environment=True,
            python_version="{}.{}".format(*sys.version_info),
        )
        with ZipFile(folder / "made.zip") as archive:
            return {path: archive.read(path) for path in archive.namelist()}
