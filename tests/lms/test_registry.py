from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.lms.registry import parse

seeded = settings(derandomize=True, database=None, deadline=None)
people = st.from_regex(r"[A-ZÉ][a-zéñ']{1,8}([ -][A-ZÖ][a-zü]{1,8}){1,2}", fullmatch=True)
file_names = st.from_regex(r"[a-zé0-9][a-zé0-9 _()-]{0,20}\.ipynb", fullmatch=True)
numbers = st.integers(3000, 10**9)
times = st.datetimes(datetime(2000, 1, 1), datetime(2099, 1, 1))


@seeded
@given(st.from_regex(r"[a-zé]{0,12}", fullmatch=True), st.booleans(), numbers, numbers, file_names)
def test_canvas(name, late, user, attachment, file):
    named = parse(f"{name}{'_LATE' * late}_{user}_{attachment}_{file}")
    assert named[:4] == ("canvas", str(user), name, file)
    assert (named.late, named.order) == (late, attachment)


@seeded
@given(people, numbers, st.one_of(st.just(""), file_names))
def test_moodle(name, participant, file):
    named = parse(f"{name}_{participant}_assignsubmission_file_{file}")
    assert named[:4] == ("moodle", str(participant), name, file)


@seeded
@given(
    st.from_regex(r"[A-Z][a-z_ 0-9]{1,9}_[a-z][a-z._0-9]{1,9}", fullmatch=True), times, file_names
)
def test_blackboard(head, time, file):
    named = parse(f"{head}_attempt_{time:%Y-%m-%d-%H-%M-%S}_{file}")
    assert (named.id, named.rest, named.time) == (head, file, time.replace(microsecond=0))


@seeded
@given(
    people, numbers, times, file_names, st.sampled_from(["%b", "%B"]), st.sampled_from(["", "_"])
)
def test_brightspace(name, user, time, file, month, colon):
    clock = f"{time.hour % 12 or 12}{colon}{time:%M %p}"
    named = parse(
        f"{user}-30941 - {name} - {time:{month}} {time.day}, {time.year} {clock} - {file}"
    )
    assert named[:4] == ("brightspace", str(user), name, file)
    assert named.time == time.replace(second=0, microsecond=0)


@seeded
@given(
    st.lists(
        st.sampled_from(
            ["_attempt_", "2026-13-45-00-00-00", "_assignsubmission_file", "1-2 - ", " - ", "+"]
        )
        | st.sampled_from(["Feb 30, 2026 9999 PM", "_", "LATE", "anon_", "٣", "9" * 30, "2026-"])
        | st.text(max_size=3)
    )
)
def test_no_name_raises(pieces):
    named = parse("".join(pieces))
    assert named is None or named.id


@pytest.mark.parametrize(
    "name",
    ["lab.ipynb", "lab_2026_03_02T21_14_09_123456.zip", "lab_2026_11_12T21_14.zip", "a_1_b.ipynb"],
)
def test_ordinary_names(name):
    assert parse(name) is None
