"""Who is who, among roster files, downloads, launches and the LMS's roster."""

import random
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from autograder.gradebook import accounts, lti_platforms, lti_users, spool
from autograder.gradebook.accounts import Role
from autograder.gradebook.database import open_gradebook, transaction
from autograder.gradebook.lti_platforms import Platform
from autograder.gradebook.people import enrol, set_class
from autograder.intake import course_roster, drops, lms_people
from autograder.intake.changed_ids import known_students
from autograder.intake.enrolment import settle
from autograder.intake.uploads import _enrolled
from autograder.lms.canvas import is_test_student
from autograder.lms.lti import members, tool_key
from autograder.lms.lti.members import Member
from autograder.lms.personal_names import Vocabulary
from autograder.model.students import UPLOAD, Entry, Student, Submission
from autograder.model.upload import Upload
from autograder.service import course_accounts, links, lti_course, lti_people, lti_roles, lti_roster
from autograder.service.inbox import stages
from autograder.service.served_course import ServedCourse
from tests.lti.platform import INSTRUCTOR, LEARNER, MEMBERSHIP, TA, StandIn

PLATFORM = Platform("https://lms.example", "client", "1", "", "", "", "course")


@pytest.fixture
def book(tmp_path):
    with open_gradebook(tmp_path, create=True) as book:
        book.execute("PRAGMA synchronous = OFF")
        lti_platforms.save(book, PLATFORM)
        yield book


def learner(user, name="Sam Lee", email="", role=Role.STUDENT, **ids):
    return Member(user, name, email, ids, role)


def launch(book, member):
    return lti_people.account_for(book, PLATFORM, member)


def give(book, rows):
    course_roster.give_to_course(book, rows)
    course_accounts.add_students(book, rows)
    lti_people.match_again(book)


def row(name="Sam Lee", **ids):
    return Student(next(iter(ids.values()), name), name, ids)


def work(owner, lms=UPLOAD):
    return Submission("a.ipynb", lms=lms, owner=owner, time=datetime(2030, 1, 1, tzinfo=UTC))


def the_class(book, roster, *handed_in):
    rows = {}
    for number, each in enumerate(handed_in, 1):
        rows.setdefault(each.owner.id, {})[number] = each
    return settle(rows, roster, Vocabulary("tiny", []), lms_people.load(book))[0]


@pytest.mark.parametrize(
    ("roles", "role"),
    [
        (TA, Role.TA),
        (INSTRUCTOR, Role.INSTRUCTOR),
        (["Learner"], Role.STUDENT),
        ([f"{MEMBERSHIP}#Mentor", f"{MEMBERSHIP}#ContentDeveloper"], None),
        (["http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"], None),
    ],
)
def test_only_roles_in_the_course_count(roles, role):
    assert members.role_of(roles) == role


def test_people_whom_the_lms_hides_are_still_told_apart(book):
    hidden = {f"{members.CLAIM}roles": ["Learner"], "name": None}
    hidden[f"{members.CLAIM}lis"] = {"person_sourcedid": "$Person.sourcedId"}
    hidden[f"{members.CLAIM}custom"] = members.CUSTOM_PARAMETERS
    one, two, again = (launch(book, members.from_launch(hidden | {"sub": s})) for s in "aba")
    assert one == again and one.label != two.label
    assert len(the_class(book, [])) == 2


@pytest.mark.parametrize("roster_first", [True, False])
@pytest.mark.parametrize(
    ("listed", "member", "same"),
    [
        (row(email="Sam@x.edu"), learner("u", "", "sam@x.edu"), True),
        (row(sis="71", email="a@x.edu"), learner("u", email="b@x.edu", sis="0071"), True),
        (row(id="slee"), learner("u", username="slee"), True),
        (row(), learner("u"), False),
        (row(sis="1", email="a@x.edu"), learner("u", email="a@x.edu", sis="2"), False),
        (row(email="sam@x.edu"), learner("u", email="sam@y.edu"), False),
        (row(sis="7"), learner("u", canvas="7"), False),
        (row("Ann Wu", id="7"), learner("u", canvas="7"), False),
    ],
)
def test_only_ids_match(book, roster_first, listed, member, same):
    steps = [lambda: give(book, [listed]), lambda: launch(book, member)]
    for step in steps if roster_first else steps[::-1]:
        step()
    assert len(accounts.everyone(book)) == len(the_class(book, [listed])) == 2 - same


def test_an_email_opens_neither_a_staff_account_nor_a_held_one(book):
    ta = course_accounts.add_staff(book, Role.TA, "Sam Lee <s@x.edu>")
    one, two = (launch(book, learner(user, email="s@x.edu")) for user in "ab")
    assert len({ta.id, one.id, two.id}) == 3 and not one.is_staff
    assert launch(book, learner("c", email="s@x.edu", role=Role.TA)).id == ta.id


def test_a_later_arrival_with_the_same_email_does_not_take_the_row(book):
    give(book, [row(email="s@x.edu")])
    one, two = (launch(book, learner(user, email="s@x.edu")) for user in "ab")
    own_roster = [replace(row(sis="9", email="s@x.edu"), extension="1 day")]
    entries = the_class(book, own_roster, work(one.student), work(two.student))
    assert [(e.submission_id, e.student.extension) for e in entries] == [(1, "1 day"), (2, "")]


def test_a_students_link_does_not_become_a_tas(book):
    accounts.new_key(book, launch(book, learner("u")))
    assert launch(book, learner("u", role=Role.TA)).is_staff
    assert not accounts.sign_ins(book).keys


def test_staff_dropped_and_test_students_are_not_missing(book):
    for user in "abc":
        launch(book, learner(user, user))
    launch(book, learner("b", role=Role.TA))
    launch(book, replace(learner("d"), is_test=True))
    with pytest.raises(lti_people.NotAdmitted):
        launch(book, learner("c", role=None))
    assert [each.name for each in known_students(book, "tiny")] == ["a"]
    assert [each.student.name for each in the_class(book, [])] == ["a"]


def test_the_test_students_upload_is_nobodys_grade(book):
    listed = [row("Test Student", sis="7"), row("Sam Lee", sis="8")]
    for name in ("Test Student", "Sam Lee", "Estudiante de prueba"):
        student = launch(book, replace(learner("t", name), is_test=True)).student
        *real, made_up = the_class(book, listed, work(_enrolled(book, "tiny", student)))
        assert [each.submission for each in real] == [None, None]
        assert made_up.submission and is_test_student(made_up.student)


def test_an_upload_in_the_spool_follows_a_joined_person(book, tmp_path):
    give(book, [row()])
    own = launch(book, learner("u"))
    upload = Upload("0" * 16, own.id, "tiny", own.student, datetime.now(UTC), {}, 0)
    spool.prepare(tmp_path)
    spool.put(tmp_path, upload, {})
    (pair,) = lti_people.lookalikes(book, PLATFORM)
    lti_people.settle(book, PLATFORM, own.id, pair.other.id, same=True)
    course, kept = ServedCourse.__new__(ServedCourse), accounts.get(book, pair.other.id)
    course.out = tmp_path  # with no queue, which would empty the spool
    for _ in range(2):
        assert [each.account for each in course.attempts(kept, "tiny")] == [kept.id]
        assert course.upload(upload.id).account == kept.id
        book.execute("PRAGMA foreign_keys = OFF")  # no assignment is needed
        stages.empty_spool(book, tmp_path)
    assert not spool.count(tmp_path)


def test_renewing_undoes_a_drop_only_once_the_lms_is_gone(book):
    boss, student = (
        course_accounts.add_staff(book, Role.INSTRUCTOR, "Bo"),
        launch(book, learner("s")),
    )
    with pytest.raises(lti_people.NotAdmitted):
        launch(book, learner("s", role=None))
    assert role_by(book, links.renew(book, student, by=boss)[1]) is None
    lti_course.remove(book, lti_platforms.linked(book))
    assert role_by(book, links.renew(book, student, by=boss)[1]) == Role.STUDENT


def test_staff_namesakes_sign_differently(book):
    first = launch(book, learner("a", role=Role.INSTRUCTOR))
    by_link = course_accounts.add_staff(book, Role.TA, "Sam Lee")
    assert course_accounts.add_staff(book, Role.TA, "Sam Lee").id == by_link.id
    third = launch(book, learner("b", role=Role.TA))
    assert [first.name, by_link.name, third.name] == ["Sam Lee", "Sam Lee (2)", "Sam Lee (3)"]


def test_staff_join_a_pair_and_the_work_follows(book):
    give(book, [row()])
    own = launch(book, learner("u", email="s@x.edu"))
    (pair,) = lti_people.lookalikes(book, PLATFORM)
    lti_people.settle(book, PLATFORM, own.id, pair.other.id, same=True)
    assert launch(book, learner("u")).id == pair.other.id
    (entry,) = the_class(book, [row()], work(own.student))
    assert entry.submission and not lti_people.lookalikes(book, PLATFORM)


def test_sections_follow_the_lms_unless_a_roster_file_gives_them(book):
    def after_a_launch_in(section):
        return launch(book, replace(learner("u", email="s@x.edu"), section=section)).student.section

    listed = row(email="s@x.edu")
    give(book, [listed])
    assert [after_a_launch_in(each) for each in ("A", "A; B", "")] == ["A", "A; B", "A; B"]
    give(book, [listed])
    assert [each.student.section for each in the_class(book, [listed])] == ["A; B"]
    give(book, [replace(listed, section="C")])
    assert after_a_launch_in("A") == "C"


def test_the_lms_adds_people_and_takes_nothing_from_a_roster_file(book):
    listed = [replace(row(email="s@x.edu"), group="Team 1", extension="2 days", section="A")]
    launch(book, replace(learner("u", email="s@x.edu", canvas="7"), section="B"))
    launch(book, learner("v", "Team 1"))
    launch(book, learner("w", "Ann Wu"))
    downloads = [Student(n, name, {"moodle": n}) for n, name in (("5", "Team 1"), ("6", "Ann Wu"))]
    sam, *others, unlisted = the_class(book, listed, *(work(s, "moodle") for s in downloads))
    assert (sam.student.extension, sam.student.section, sam.submission_id) == ("2 days", "A", 1)
    assert [each.submission for each in others] == [None, None]
    assert unlisted.submission_id == 2


@pytest.mark.parametrize("seed", range(40))
def test_no_order_splits_one_person_or_merges_two(book, seed):
    rng = random.Random(seed)
    # Namesakes, whose numbers in Canvas are each other's student numbers.
    people = [
        {"canvas": f"{100 + n}", "sis": f"{101 + n}", "username": f"u{n}", "email": f"s@{n}.edu"}
        for n in range(5)
    ]
    key, name = rng.choice(["sis", "username", "email"]), rng.choice(["Sam Lee", ""])

    def some(ids, kinds):
        return {kind: value for kind, value in ids.items() if kind in kinds}

    def told(n, kinds):
        return learner(f"user-{n}", name, **some(people[n], kinds))

    def kinds():
        return rng.sample(list(people[0]), rng.randrange(4))

    def read(shown):
        known = [lti_users.get(book, PLATFORM, f"user-{n}") for n in range(5)]
        users = [lti_roles.after_listing(PLATFORM, known[n], told(n, shown)) for n in range(5)]
        lti_people.store(book, PLATFORM, users)

    steps = ["file", "file", "read", *rng.choices(range(5), k=6)]
    rng.shuffle(steps)
    roster, handed_in = [], []
    book.execute("PRAGMA foreign_keys = OFF")  # no assignment is needed
    with transaction(book):
        for step in steps:
            if step == "file":
                columns = [key, *kinds()]
                roster = [row(**{key: ids[key]} | some(ids, columns)) for ids in people]
                rng.choice([give, course_roster.give_to_course])(book, roster)
            elif step == "read":
                read(kinds())
            else:
                student = launch(book, told(step, kinds())).student
                if rng.random() < 0.7:  # the queue may not have made the class anew yet
                    entries = the_class(book, roster, *(each for _, each in handed_in))
                    set_class(book, "tiny", [Entry(each.student) for each in entries])
                student = _enrolled(book, "tiny", student)
                enrol(book, "tiny", student, None)
                handed_in.append((step, work(student)))
        read([key, "canvas"])

    held = [launch(book, told(n, [])) for n in range(5)]
    assert {each.id for each in accounts.everyone(book)} == {each.id for each in held}
    assert [each.student.ids[key] for each in held] == [ids[key] for ids in people]
    for n, ids in enumerate(people):
        owner = Student(f"file-{n}", "Sam Lee", some(ids, ["canvas"]))
        handed_in.append((n, work(owner, "canvas")))
    entries = the_class(book, roster, *(each for _, each in handed_in))
    assert [set(entry.student.handed_in_as) for entry in entries] == [
        {each.owner.id for whose, each in handed_in if whose == n} for n in range(5)
    ]


@pytest.fixture(scope="module")
def key_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("key")


@pytest.fixture
def moodle(book, key_folder):
    with StandIn("moodle") as lms:
        lms.tool_keys = {"keys": [tool_key.load(key_folder).jwk]}
        urls = lms.auth_url, lms.token_url, lms.keys_url
        platform = Platform(lms.issuer, lms.client_id, "1", *urls, lms.context_id, product="moodle")
        lti_platforms.remove(book, lti_platforms.linked(book))
        lms.platform = lti_platforms.save(book, replace(platform, members_url=lms.members_url))
        yield lms


def test_adds_drops_and_returns(book, moodle, key_folder):
    def read():
        found = lti_roster.read(book, key_folder, moodle.platform)
        return found.students, found.added, found.dropped, found.returned, bool(found.error)

    for user in "abcde":
        moodle.enrol(user)
    assert read() == (5, 5, 0, 0, False)
    account = accounts.get(book, lti_users.get(book, moodle.platform, "e").account)
    moodle.drop("e")
    moodle.fail("members", 429, skip=1, retry_after="900")
    assert read()[-1] and account.id in accounts.sign_ins(book).accounts
    assert lti_roster.last_reading(book, moodle.platform).failures == 1
    assert read() == (4, 0, 1, 0, False)
    assert account.id not in accounts.sign_ins(book).accounts
    assert len(the_class(book, [])) == 4 and len(the_class(book, [], work(account.student))) == 5
    moodle.enrol("e")
    assert read() == (5, 0, 0, 1, False)
    assert accounts.sign_ins(book).accounts[account.id].generation > account.generation


@pytest.mark.parametrize(("size", "staying"), [(4, 0), (30, 19)])
def test_the_end_of_a_term_takes_nobody_out_of_the_grades(
    book, moodle, key_folder, monkeypatch, size, staying
):
    def left_out(listed):
        monkeypatch.setattr(members, "read_all", lambda *_: [learner(f"u{n}") for n in listed])
        lti_roster.read(book, key_folder, moodle.platform)
        students = [each.student for each in accounts.everyone(book)]
        gone = drops.grounds(book, "tiny", students)
        assert len(the_class(book, [])) == size - len(gone)
        assert len(accounts.sign_ins(book).accounts) == len(listed)
        return [place for place, each in enumerate(students) if each.id in gone]

    assert left_out(range(size)) == []
    assert left_out(range(1, size)) == [0]
    assert left_out(range(1, 1 + staying)) == left_out(range(1, 1 + staying)) == [0]
    assert left_out(range(1, size)) == [0]
    assert left_out(range(1, size - 1)) == [0, size - 1]


def test_a_student_whom_one_reading_misses_is_not_dropped(book, moodle, key_folder, monkeypatch):
    readings = iter(["ab", "a", "ab"])
    monkeypatch.setattr(members, "read_all", lambda *_: [learner(u) for u in next(readings)])
    for _ in range(2):
        assert lti_roster.read(book, key_folder, moodle.platform).students == 2


@pytest.mark.parametrize(
    ("on_roster", "at_launch", "role"),
    [
        (INSTRUCTOR, Role.INSTRUCTOR, Role.INSTRUCTOR),
        (LEARNER, Role.INSTRUCTOR, Role.TA),  # a non-editing teacher
        (None, Role.INSTRUCTOR, Role.INSTRUCTOR),  # a manager
        (INSTRUCTOR, Role.STUDENT, Role.INSTRUCTOR),  # "Switch role to student"
    ],
)
def test_moodles_teachers(book, moodle, key_folder, on_roster, at_launch, role):
    moodle.enrol("student")
    if on_roster:
        moodle.enrol("t", on_roster)
    for given in (Role.INSTRUCTOR, at_launch):
        account = lti_roster.admit(book, key_folder, moodle.platform, learner("t", role=given))
        assert account.role == role
    lti_roster.read(book, key_folder, moodle.platform)
    assert accounts.sign_ins(book).accounts[account.id].role == role


def test_a_lost_role_ends_sessions_and_a_revoked_account_stays_out(book):
    ta, student = launch(book, learner("t", role=Role.TA)), launch(book, learner("s"))
    accounts.lock_out(book, student, revoked=True)
    for member in (learner("t", role=None), learner("s"), learner("visitor", role=None)):
        with pytest.raises(lti_people.NotAdmitted):
            launch(book, member)
    assert ta.id not in accounts.sign_ins(book).accounts and len(accounts.everyone(book)) == 2


@pytest.fixture(params=["remove", "move"])
def unlink(request, book):
    platform = lti_platforms.linked(book)
    if request.param == "remove":
        return lambda: lti_course.remove(book, platform)
    return lambda: lti_course.link_course(book, replace(platform, context_id="the right one"))


def role_by(book, key):
    known = accounts.sign_ins(book)
    account = known.accounts.get(known.keys.get(accounts.digest(key)))
    return account and account.role


def test_an_unlinked_courses_teacher_keeps_nobodys_link(book, unlink):
    ours, ta = (course_accounts.add_staff(book, r, r) for r in (Role.INSTRUCTOR, Role.TA))
    stranger = launch(book, learner("t", role=Role.INSTRUCTOR))
    student = launch(book, learner("s"))
    mailed = accounts.new_key(book, stranger)
    ours, taken = links.renew(book, ours, by=stranger)
    _, taken_in_turn = links.renew(book, ta, by=ours)
    kept = accounts.new_key(book, student)
    unlink()
    assert [role_by(book, key) for key in (mailed, taken, taken_in_turn)] == [None] * 3
    assert role_by(book, accounts.new_key(book, stranger)) is None
    assert role_by(book, kept) == Role.STUDENT
    assert launch(book, learner("t", role=Role.TA)).id == stranger.id
    assert stranger.id in accounts.sign_ins(book).accounts and role_by(book, mailed) is None


def test_our_own_people_lose_the_roles_that_an_unlinked_course_gave_them(book, unlink):
    give(book, [row(email="s@x.edu")])
    course_accounts.add_staff(book, Role.TA, "Ann Wu <t@x.edu>")
    course_accounts.add_staff(book, Role.INSTRUCTOR, "Bo Li <i@x.edu>")
    held = [launch(book, learner(u, email=f"{u}@x.edu", role=Role.INSTRUCTOR)) for u in "sti"]
    keys = [links.renew(book, each, by=held[-1])[1] for each in held]
    unlink()
    assert [role_by(book, key) for key in keys] == [Role.STUDENT, Role.TA, Role.INSTRUCTOR]
    assert not any(user.launch_role for user in lti_users.everyone(book, PLATFORM))
