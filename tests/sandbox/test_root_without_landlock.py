"""As root on a simulated kernel that has no Landlock. Every target is a file that the test made."""

from tests.machines import autograder_on
from tests.sandbox.test_machines import GRADE, ann, modes, needs_root, site  # noqa: F401
from tests.tiny import RIGHT, hand_in


@needs_root
def test_no_permission_changes_and_a_classmates_notebook_is_closed(site):  # noqa: F811
    look = f"try:\n    open('{site}/in/bob.ipynb')\n    x = 0\nexcept OSError:\n    pass"
    hand_in(site / "in", ann=[*RIGHT, look])
    before = modes(site)
    done = autograder_on(("no_landlock",), site / "course", *GRADE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert ann(site) == ["1", "2", "1"]
    assert before.items() <= modes(site).items()
