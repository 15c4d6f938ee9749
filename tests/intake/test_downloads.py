from datetime import UTC, datetime

import pytest

from autograder.model.errors import Problem
from autograder.model.records import Why
from tests.intake.handins import DOWNLOADS, answer, receipt, zipped

IDS = {
    "canvas": ["40101", "40102", "40103", "40104"],
    "moodle": ["7701", "7702", "7703", "7704"],
    "blackboard": ["z_nunez", "m.quill", "mquill2", "ibrandt"],
    "brightspace": ["51801", "51802", "51803", "51804"],
}
METADATA = """\
submission_1:
  :submitters:
  - :name: Zoë Núñez
    :sid: 0071501
    :email: z@example.edu
  - :name: Mara Quill
    :sid:
    :email: m@example.edu
  :created_at: 2026-03-02 21:14:09.120000000 Z
  :results:
    tests:
    - output: 'one

'
  :score: 8.5
submission_2:
  :submitters:
  - {':name': Ilse Brandt, ':sid': '1', ':email': i@example.edu}
  :history:
  - :created_at: 2020-01-01 00:00:00 Z
  :created_at: 2026-03-02 10:00:00.000000000 -08:00
submission_3:
  :submitters:
  - {':name': Tev Okonjo, ':sid': '1', ':email': t@example.edu}
"""


@pytest.mark.parametrize("packing", ["zip", "folder", "wrapped zip", "zip in a folder"])
@pytest.mark.parametrize("lms", DOWNLOADS)
def test_each_download_in_each_packing(course, lms, packing):
    files = DOWNLOADS[lms]
    if packing == "zip":
        intake = course.download(files)
    elif packing == "wrapped zip":
        intake = course.download({f"week 2/{name}": each for name, each in files.items()}, "a.zip")
    elif packing == "folder":
        intake = course.hand_in(dict(sorted(files.items(), key=lambda f: "(1)" in f[0])))
    else:
        intake = course.hand_in({"a.zip": zipped(files)})
    assert course.answers == dict(zip(IDS[lms], [1, 2, 3, "unreadable"], strict=True))
    assert [stray.path.rpartition("/")[2] for stray in intake.strays] == ["notes.txt"]
    assert "notes.txt" in " ".join(intake.notices)
    assert course.entries[IDS[lms][0]].student.name in ("Zoë Núñez", "núñezzoë")


def test_times_and_lateness_are_kept(course):
    for lms in ("canvas", "blackboard", "brightspace"):
        course.download(DOWNLOADS[lms], f"{lms}.zip")
    handed = {student: entry.submission for student, entry in course.entries.items()}
    assert (handed["40102"].late, handed["40103"].late) == (False, True)
    assert handed["m.quill"].time == datetime(2026, 3, 2, 21, 14, 9)
    assert handed["51803"].time == datetime(2026, 3, 3, 1, 20)
    assert course.notes("51802") == "The latest of 2 attempts counts, handed in 2026-03-02 21:14."


def test_files_of_a_download_given_one_by_one(course):
    for lms in ("canvas", "moodle"):
        folder = course.write(DOWNLOADS[lms], lms)
        course.take(*(p for p in folder.rglob("*.ipynb") if "01_" in str(p.relative_to(folder))))
    assert course.answers == {"40101": 1, "7701": 1}


def test_canvas_zips_helpers_and_anonymous_names(course):
    course.download(
        {
            "quillmara_40102_9002_work.zip": zipped({"work/systems.ipynb": answer(1)}),
            "quillmara_40102_9003_helpers-1.py": "x = 1",
            "LATE_anon_12345_9004_systems.ipynb": answer(2),
        }
    )
    assert course.answers == {"40102": 1, "anon_12345": 2}
    assert course.files("40102")["helpers.py"] == b"x = 1"
    assert course.entries["40102"].submission.lms_name == "quillmara_40102_9002_work.zip"


def test_blackboard_restores_names_and_survives_a_lost_side_file(course):
    start = "Lab_2_{}_attempt_2026-03-01-10-00-00".format
    files = f"\tOriginal filename: my data.csv\n\tFilename: {start('a_b')}_my20data.csv\n"
    course.download(
        {
            f"{start('a_b')}.txt": receipt("A (Al) B", "a_b") + files,
            f"{start('a_b')}_my20data.csv": "1",
            f"{start('a_b')}_systems.ipynb": answer(1),
            f"{start('c_d')}_systems.ipynb": answer(2),
        }
    )
    assert course.answers == {"a_b": 1, "c_d": 2}
    assert course.files("a_b") == {"my data.csv": b"1"}
    assert course.entries["a_b"].student.name == "A (Al) B"


def test_gradescope_credits_each_member(course):
    files = {f"submission_{n}/systems.ipynb": answer(n) for n in (1, 2, 3)}
    files["submission_metadata.yml"] = METADATA
    course.download({f"assignment_8_export/{name}": each for name, each in files.items()})
    expected = {"0071501": 1, "m@example.edu": 1, "i@example.edu": 2, "t@example.edu": 3}
    assert course.answers == expected
    assert course.notes("0071501") == "Group work: Zoë Núñez, Mara Quill."
    assert course.entries["i@example.edu"].submission.time == datetime(2026, 3, 2, 18, tzinfo=UTC)


@pytest.mark.parametrize("text", ["a: [", "just words", "a: b"])
def test_damaged_gradescope_metadata_is_named(course, text):
    with pytest.raises(Problem, match=r"submission_metadata\.yml cannot be read"):
        course.download({"submission_metadata.yml": text, "submission_1/a.ipynb": answer(1)})


@pytest.mark.parametrize("given", ["nb", "nb/submitted"])
def test_nbgrader_tree(course, given):
    course.write(
        {
            "submitted/ann/systems/systems.ipynb": answer(1),
            "submitted/ann/systems/timestamp.txt": "2026-03-02 13:00:00.1 America/Los_Angeles",
            "submitted/ann/ps0/systems.ipynb": answer(9),
            "submitted/bob/systems/problem1.ipynb": answer(2),
            "submitted/cy/ps0/a.ipynb": answer(9),
            "source/systems/systems.ipynb": answer(9),
            "autograded/ann/systems/systems.ipynb": answer(9),
        },
        "nb",
    )
    course.take(given)
    assert course.answers == {"ann": 1, "bob": 2}
    assert course.entries["ann"].submission.time == datetime(2026, 3, 2, 21, 0, 0, 100000, UTC)
    assert course.files("ann") == {}


def test_moodle_groups_come_from_the_worksheet(course):
    files = {
        "Team Heron_2_assignsubmission_file/a.ipynb": answer(1),
        "Team Wren_3_assignsubmission_file/a.ipynb": answer(2),
    }
    roster = (
        "Identifier,Full name,Group\nParticipant 1,Ann Ek,Team Heron\n"
        "Participant 2,Bo Li,Team Wren\nParticipant 3,Cy Oz,Team Heron\n"
    )
    course.download(files, roster=roster)
    assert course.answers == {"1": 1, "2": 2, "3": 1}
    assert course.notes("3") == "Group work: Team Heron."


def test_a_groups_number_is_not_taken_for_a_participants(course):
    files = {"Team Heron_2_assignsubmission_file/a.ipynb": answer(1)}
    course.download(files, roster="Identifier,Full name\nParticipant 2,Bo Li\n")
    assert course.answers == {"2": 1, "2 (roster)": "missing"}
    assert course.entries["2"].student.name == "Team Heron"


@pytest.mark.parametrize(
    "old, new",
    [
        ("a_401_9001_x.ipynb", "a_401_9002_x-1.ipynb"),
        ("A_401_assignsubmission_file/x.ipynb", "A_401_assignsubmission_file/x.ipynb"),
        ("401-3 - A - Mar 2, 2026 105 PM/x.ipynb", "401-3 - A - Mar 2, 2026 914 PM/x.ipynb"),
    ],
)
@pytest.mark.parametrize("order", [("old.zip", "new.zip"), ("new.zip", "old.zip")])
def test_an_older_download_never_replaces_a_newer(course, old, new, order):
    later = zipped({new: answer(2)}, when=(2026, 3, 5, 0, 0, 0))
    course.write({"old.zip": zipped({old: answer(1)}), "new.zip": later})
    for name in order:
        course.take(name)
    assert course.answers == {"401": 2}


def test_the_same_work_handed_in_again_is_neither_late_nor_new(course):
    course.download({"a_401_9001_x.ipynb": answer(1)})
    first = course.entries["401"].submission_id
    assert course.download({"a_LATE_401_9002_x-1.ipynb": answer(1)}).changed == 0
    entry = course.entries["401"]
    assert (entry.submission_id, entry.submission.late) == (first, False)
    assert entry.submission.lms_name == "a_LATE_401_9002_x-1.ipynb"


def test_an_earlier_attempt_counts_where_the_latest_is_no_notebook(course):
    intake = course.download(
        {
            "1-3 - A - Mar 2, 2026 105 PM - x.ipynb": answer(1),
            "1-3 - A - Mar 2, 2026 106 PM - x.pdf": "%PDF",
        }
    )
    assert course.answers == {"1": 1}
    assert "An earlier attempt counts" in course.notes("1")
    assert intake.notices == ()
    assert [doubt.why for doubt in course.entries["1"].student.doubts] == [Why.WHICH_WORK]
