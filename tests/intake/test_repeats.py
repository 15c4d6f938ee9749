import random
import shutil

import pytest

from autograder.gradebook import submissions
from autograder.gradebook.database import trial
from autograder.intake import store
from tests.intake.handins import answer

A, B, C = answer(1), answer(2), answer(3)


@pytest.mark.parametrize("places", ["abc", "aaa", "abb", "aab"])
@pytest.mark.parametrize("name", ["ann.ipynb", "ann/systems.ipynb"])
def test_going_back_to_earlier_work_counts(course, places, name):
    course.hand_in({"bob/systems.ipynb": C}, f"subs {places[0]}")
    for place, content, expected in zip(places, (A, B, A), (1, 2, 1), strict=True):
        course.hand_in({name: content}, f"subs {place}")
        assert course.answers == {"ann": expected, "bob": 3}
    for place in places:
        for path in (course.root / f"subs {place}").rglob("*.ipynb"):
            path.touch()
        assert course.take(f"subs {place}").changed == 0


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_an_old_folder_in_a_new_place_is_not_new(course, carry):
    course.hand_in({"ann.ipynb": A, "bob.ipynb": A})
    course.hand_in({"ann.ipynb": B}, "late")
    carry(course.root / "subs", course.root / "kept")
    course.hand_in({"cy.ipynb": C}, "kept")
    assert course.answers == {"ann": 2, "bob": 1, "cy": 3}


def test_going_back_counts_after_the_old_folders_were_deleted(course):
    for place, content in [("mon", A), ("tue", B), ("wed", A)]:
        course.hand_in({"ann.ipynb": content}, place)
        shutil.rmtree(course.root / place)
    assert course.answers == {"ann": 1}


def test_work_that_shares_a_commit_is_stored_as_it_is_one_by_one(course, monkeypatch):
    def taken(paths, in_a_commit):
        monkeypatch.setattr(store, "IN_A_COMMIT", in_a_commit)
        return course.take(*paths), course.entries, submissions.handed_in(course.book, "systems")

    rng, names = random.Random(3), ["ann.ipynb", "bob.ipynb", "cy/systems.ipynb", "systems.ipynb"]
    for _ in range(8):
        paths = rng.choices(["mon", "tue", "wed"], k=2)
        for path in paths:
            course.write({name: rng.choice([A, B, C]) for name in rng.sample(names, 2)}, path)
        with trial(course.book):
            alone = taken(paths, 1)
        assert taken(paths, 3) == alone
    assert len(alone[2]) >= len(names)
