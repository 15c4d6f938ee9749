import pytest

from autograder.model.records import Why
from tests.intake.handins import TEMPLATES, answer
from tests.lms.test_grade_export import export, rows

LOOKALIKES = [
    ["hw_3_40117_ann", "hw_3_40118_bob", "hw_3_40119_cy"],
    ["systems_101_40117_x", "systems_101_40118_x"],
    ["math_221_40117_ann", "math_221_40118_bob"],
    ["math_221_40117_systems", "math_221_40118_systems"],
    ["Math_221_40117_v1", "Math_221_40118_v2"],
    ["ann_3_40117_systems", "bob_3_40118_systems"],
]


@pytest.mark.parametrize("given", ["folder", "zip", "one by one"])
@pytest.mark.parametrize("stems", LOOKALIKES, ids=lambda stems: stems[0])
def test_names_that_look_like_canvass_never_merge_students(course, stems, given):
    files = {f"{stem}.ipynb": answer(number) for number, stem in enumerate(stems)}
    if given == "zip":
        course.download(files, "week.zip")
    else:
        folder = course.write(files, "week")
        course.take(*([folder] if given == "folder" else folder.iterdir()))
    assert course.answers == {stem: number for number, stem in enumerate(stems)}
    assert not any(map(course.notes, stems))


def test_lookalikes_in_separate_calls_are_kept_apart_or_in_doubt(course):
    for number, stem in enumerate(LOOKALIKES[0][:2] + LOOKALIKES[2]):
        course.hand_in({f"{stem}.ipynb": answer(number)}, f"late {number}")
    assert course.answers == {"hw_3_40117_ann": 0, "hw_3_40118_bob": 1, "221": 3}
    assert [doubt.why for doubt in course.entries["221"].student.doubts] == [Why.WHICH_WORK]
    assert "ann" not in course.notes("221")


def test_real_users_and_groups_may_upload_several_notebooks(course):
    files = {
        f"{user}_{9000 + number}_{name}.ipynb": answer(1)
        for user in ("quillmara_401", "project2_402")
        for number, name in enumerate(["analysis", "tools"])
    }
    course.download(files)
    assert course.answers == {"401": 1, "402": 1}


@pytest.mark.parametrize("name", ["शर्मा, प्रिया", "ศรีสุข, สมศักดิ์", "குமார், பிரியா", "ọ̀ṣun, adé"])
def test_names_with_combining_marks(course, name):
    squeezed = name.replace(", ", "")
    files = {f"{squeezed}_LATE_401_9001_x.ipynb": answer(1)}
    course.download(files, roster=f'Name,Email\n"{name}",a@example.edu\nशर्मा प्रिय,b@example.edu\n')
    assert course.answers["401"] == 1
    assert course.entries["401"].student.email == "a@example.edu"


@pytest.mark.parametrize("template", [None, TEMPLATES["canvas"]], ids=["new", "template"])
def test_the_test_student_is_left_out_without_a_fault(course, template):
    files = {"studenttest_40999_9001_x.ipynb": answer(1), "núñezzoë_40101_9002_x.ipynb": answer(2)}
    assert course.download(files, roster=template).notices == ()
    assert export(course, "canvas", template=template).exit_code == 0
    assert [row[1] for row in rows(course)[2:]] == ["40101"]
