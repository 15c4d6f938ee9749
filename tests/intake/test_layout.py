import os
import stat
import time
import tracemalloc
import zipfile

import pytest

from autograder.gradebook import submissions
from autograder.intake import choose_notebook, sources, store
from autograder.model.errors import WrongCall
from tests.intake.handins import STARTER, answer, notebook, zipped

A, B, C = answer(1), answer(2), answer(3)
OTTER_EXPORT = zipped({"home/x/y.ipynb": A, "__zip_filename__": "x", ".OTTER_LOG": "x"})
LAYOUTS = {
    "renamed": (
        {"a (1).ipynb": A, "b.IPYNB": B, "c.ipynb.json": C, "d.ipynb.txt": A},
        {"a (1)": 1, "b": 2, "c": 3, "d": 1},
    ),
    "case and accents": (
        {"zoe.ipynb": A, "Zoe.ipynb": B, "zoë.ipynb": C},
        {"zoe": 1, "Zoe": 2, "zoë": 3},
    ),
    "one stem twice": ({"ann.ipynb": A, "ann/x.ipynb": B}, {"ann": 2, "ann.ipynb": 1}),
    "numbered": ({"systems.ipynb": A, "systems (1).ipynb": B}, {"systems": 1, "systems (1)": 2}),
    "folders": (
        {"ann/systems.ipynb": A, "bob/deep/er/x.ipynb": B, "cy/x.pdf": ""},
        {"ann": 1, "bob": 2, "cy": "unreadable"},
    ),
    "one folder": ({"ann/systems.ipynb": A, "ann/notes.ipynb": notebook("1")}, {"ann": 1}),
    "numbered folders": ({"01/systems.ipynb": A, "02/systems.ipynb": B}, {"01": 1, "02": 2}),
    "wrapper": ({"week2/ann.ipynb": A, "week2/bob.ipynb": B}, {"ann": 1, "bob": 2}),
    "wrapped folders": ({"lab/ann/x.ipynb": A, "lab/bob/x.ipynb": B}, {"ann": 1, "bob": 2}),
    "sections": (
        {"section 1/ann.ipynb": A, "tue/bob/x.ipynb": B, "tue/cy/x.ipynb": C},
        {"ann": 1, "bob": 2, "cy": 3},
    ),
    "attempt folders": (
        {"ann/attempt1/x.ipynb": A, "ann/attempt2/x.ipynb": B, "bob/x.ipynb": C},
        {"ann": 2, "bob": 3},
    ),
    "zips": (
        {"ann.zip": OTTER_EXPORT, "bob.zip": zipped({"x.zip": zipped({"p/x.ipynb": B})})},
        {"ann": 1, "bob": 2},
    ),
    "a class in a zip": (
        {"all.zip": zipped({"ann.ipynb": A, "bob.ipynb": B})},
        {"ann": 1, "bob": 2},
    ),
    "not Canvas": (
        {"ann_77_1_x.ipynb": A, "bob_77_1_x.ipynb": B, "cy/hw_1_2_x.ipynb": C},
        {"ann_77_1_x": 1, "bob_77_1_x": 2, "cy": 3},
    ),
    "no extension": ({"ann/systems": A, "bob/x.json": B, "cy/x.ipynb": C}, None),
    "clutter": (
        {
            "ann/x.ipynb": A,
            "ann/.ipynb_checkpoints/x-checkpoint.ipynb": B,
            "__MACOSX/ann/._x.ipynb": "",
            "._bob.ipynb": "",
            ".ipynb_checkpoints/bob-checkpoint.ipynb": B,
        },
        {"ann": 1},
    ),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(course, layout, packed):
    files, expected = LAYOUTS[layout]
    if packed:
        course.download(dict(sorted(files.items(), key=lambda f: f[0].split("/"))))
    else:
        course.hand_in(files)
    assert course.answers == (expected or {"ann": 1, "bob": 2, "cy": 3})


def test_student_folders_and_zips_given_one_by_one(course):
    course.write({"ann/systems.ipynb": A, "bob.zip": zipped({"systems/systems.ipynb": B})})
    course.take("ann")
    course.take("bob.zip")
    assert course.answers == {"ann": 1, "bob": 2}


def test_equal_file_names_are_kept_apart(course):
    course.write({"a/lab.ipynb": A, "b/lab.ipynb": A, "c/lab.ipynb": C})
    for _ in range(2):
        course.take("a/lab.ipynb", "b/lab.ipynb")
        course.take("c/lab.ipynb")
        assert course.answers == {"a": 1, "b": 1, "lab": 3}
    course.write({"d/lab.ipynb": B})
    course.take("d/lab.ipynb")
    assert course.answers == {"a": 1, "b": 1, "lab": 3, "d": 2}


def test_namesakes_in_one_call_are_kept_apart(course):
    course.write({"mon/ann.ipynb": A, "tue/ann.ipynb": B})
    assert "kept apart" in course.take("mon", "tue").notices[0]
    assert course.answers == {"ann": 1, "ann (tue)": 2}


def test_later_files_add_to_the_class(course):
    course.hand_in({"ann.ipynb": A, "bob.ipynb": A})
    intake = course.hand_in({"bob.ipynb": B, "cy.ipynb": C}, "late")
    assert "new attempt by bob" in intake.notices[0]
    assert course.take("subs").changed == 0
    assert course.take((course.root / "subs").rename(course.root / "moved")).changed == 0
    assert course.answers == {"ann": 1, "bob": 2, "cy": 3}


def test_a_file_changed_in_place_counts_as_it_now_is(course):
    rows = []
    for content, expected in [(A, 1), (B, 2), (A, 1), (b"{", "unreadable")]:
        course.hand_in({"ann.ipynb": content})
        assert course.answers == {"ann": expected}
        rows.append(course.entries["ann"].submission_id)
    assert rows[0] == rows[2] != rows[1]


def test_an_unchanged_class_is_not_read_again(course, monkeypatch):
    course.hand_in({"ann.ipynb": A, "bob.zip": OTTER_EXPORT, "cy/x.ipynb": C})
    monkeypatch.setattr(store, "choose_work", None)
    intake = course.take("subs")
    assert (intake.found, intake.changed) == (3, 0)


def test_the_grading_folder_is_skipped(course):
    course.write({"ann.ipynb": A, "grading/systems/feedback/ann.html": ""})
    assert course.take(".").notices == ()
    course.write({"bob/x.ipynb": B, "systems/grades.csv": ""}, "grading")
    assert course.take("grading").strays == ()
    assert course.answers == {"ann": 1, "bob": 2}


def test_renaming_mends_a_file_taken_for_a_namesakes(course):
    course.hand_in({"ann.ipynb": A})
    course.hand_in({"ann.ipynb": B}, "late")
    (course.root / "late/ann.ipynb").rename(course.root / "late/ann_li.ipynb")
    course.take("late")
    assert course.answers == {"ann": 1, "ann_li": 2}


def test_every_other_file_is_listed(course):
    course.hand_in({"ann.ipynb": A, "ann.pdf": "", "data/x.csv": "", ".DS_Store": ""})
    listed = [stray.path.rpartition("/")[2] for stray in submissions.strays(course.book, "systems")]
    assert listed == [".DS_Store", "ann.pdf", "data"]


def test_nothing_to_grade_is_a_wrong_call(course):
    course.write({"submissions.zip": zipped({"a.ipynb": A})[:-30]})
    with pytest.raises(WrongCall, match=r"submissions\.zip.*not a whole zip"):
        course.take("submissions.zip")


def test_the_notebook_with_answers_is_chosen_and_noted(course):
    files = {
        "systems.ipynb": notebook(*STARTER),
        "mine.ipynb": A,
        "broken.ipynb": "{",
        "fit.ipynb": notebook("fit_line = 1", "design_matrix = 2"),
    }
    course.hand_in({f"ann/{name}": each for name, each in files.items()} | {"bob/x.ipynb": B})
    assert course.answers["ann"] == 1
    assert course.notes("ann") == "Chose mine.ipynb over broken.ipynb, fit.ipynb, systems.ipynb."


def test_a_damaged_notebook_is_not_hidden_by_a_blank_one(course):
    course.hand_in({"ann/systems.ipynb": A[:40], "ann/Untitled.ipynb": notebook()})
    assert course.answers == {"ann": "unreadable"}


def test_files_beside_the_notebook(course, monkeypatch):
    monkeypatch.setattr(choose_notebook, "MAX_FILE_BYTES", 10)
    files = {"x.ipynb": A, "data/a.csv": "1", "h.py": "2", "big.npy": "3" * 11, "x.pdf": ""}
    course.hand_in({f"ann/{name}": each for name, each in files.items()} | {"ann/.OTTER_LOG": ""})
    assert course.files("ann") == {"data/a.csv": b"1", "h.py": b"2"}
    assert course.notes("ann").endswith("big.npy. Not used: x.pdf.")


def test_scripts_count_only_when_asked_for(course):
    course.hand_in({"ann.py": "x_2x2 = 1", "bob.ipynb": B})
    assert course.answers == {"bob": 2}
    course.take("subs", scripts=True)
    assert course.answers == {"ann": 1, "bob": 2}


def test_links_pipes_and_odd_names_on_disk(course):
    folder = course.write({"ann/x.ipynb": A, "bob/keep": "", "\udcff\n.ipynb": B}, "subs")
    (folder / "bob" / "x.ipynb").symlink_to(folder / "ann" / "x.ipynb")
    os.mkfifo(folder / "cy.ipynb")
    course.take("subs")
    expected = {"ann": 1, "bob": "unreadable", "cy": "unreadable", "\\udcff\\x0a": 2}
    assert course.answers == expected


@pytest.mark.parametrize("name", ["../x.py", "/etc/x", "C:\\x", "a\\..\\..\\x", "link"])
def test_a_zip_that_leaves_its_folder_is_refused(course, name):
    folder = course.write({"ann.ipynb": A}, "subs")
    entry = zipfile.ZipInfo(name)
    entry.external_attr = stat.S_IFLNK << 16 if name == "link" else 0
    with zipfile.ZipFile(folder / "bob.zip", "w") as archive:
        archive.writestr("systems.ipynb", B)
        archive.writestr(entry, "..")
    course.take("subs")
    assert course.answers == {"ann": 1, "bob": "unreadable"}
    assert "bob.zip was refused" in course.notes("bob")


def test_a_bad_path_in_a_download_costs_nobody_else(course):
    intake = course.download({"a_401_9001_x.ipynb": A, "../evil.ipynb": B})
    assert course.answers == {"401": 1}
    assert intake.strays[0].reason == "has a path that leaves its folder"


def test_input_past_a_limit_is_refused_quickly_and_unread(course):
    folder = course.write({"ann.ipynb": A, "huge.ipynb": ""}, "subs")
    os.truncate(folder / "huge.ipynb", 101 * 2**20)
    for name, size, copies in [("bomb", 3 * 2**30, 1), ("many", 1, sources.MAX_ENTRIES + 1)]:
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            archive.writestr("x.ipynb", A)
            archive.filelist[0].file_size = size
            archive.filelist *= copies
    tracemalloc.start()
    began = time.process_time()
    course.take("subs")
    assert time.process_time() - began < 2
    assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    tracemalloc.stop()
    assert course.answers["ann"] == 1
    limits = {"huge": "100 MB", "bomb": "2 GB", "many": "100,000 entries"}
    assert all(limit in course.notes(student) for student, limit in limits.items())
