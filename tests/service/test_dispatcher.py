"""The queue, stepped by hand."""

from autograder.gradebook import accounts, people
from autograder.gradebook.database import open_gradebook
from autograder.model.students import Student
from autograder.service.inbox import dispatcher, setbacks
from autograder.service.inbox.editions import Editions
from autograder.service.inbox.messages import Start
from tests import tiny
from tests.service.inbox import until


def queue_for(tmp_path):
    root, out = tiny.make_course(tmp_path / "course"), tmp_path / "out"
    editions = Editions(root, out, "landlock")
    editions.refresh(editions.stamp())
    return dispatcher.Dispatcher(Start(str(root), str(out), "landlock", 1), editions, int)


def test_launches_that_come_during_a_rest_join_the_class_after_it(tmp_path, monkeypatch):
    def launch(name):
        accounts.add(book, accounts.Role.STUDENT, name, "", Student(name, ids={"lti": name}))

    def class_after_a_step():
        queue.step(book)
        assert not queue.progress().problems
        return set(people.ids(book, "tiny"))

    monkeypatch.setattr(dispatcher, "SLOW_ROSTER", 0)
    monkeypatch.setattr(dispatcher, "ROSTER_SHARE", 1e-9)
    monkeypatch.setattr(dispatcher, "MOST_WARM", 0)
    monkeypatch.setattr(dispatcher.Dispatcher, "_write_reports", lambda *_: None)
    with open_gradebook(tmp_path / "out", create=True) as book:
        queue = queue_for(tmp_path)
        assert class_after_a_step() == set()
        launch("ann")
        assert class_after_a_step() == {"ann"}
        launch("bob")
        assert class_after_a_step() == {"ann"}
        queue._served["tiny"].rests_until = 0
        assert class_after_a_step() == {"ann", "bob"}


def test_reports_that_met_a_full_disk_are_written_later(tmp_path, monkeypatch):
    tries = []

    def catch_up(_book, _out, name):
        tries.append(name)
        if len(tries) == 1:
            raise OSError("No space left on device")

    monkeypatch.setattr(dispatcher, "catch_up", catch_up)
    monkeypatch.setattr(dispatcher, "MOST_WARM", 0)
    monkeypatch.setattr(setbacks, "FIRST_WAIT", 0)
    with open_gradebook(tmp_path / "out", create=True) as book:
        queue = queue_for(tmp_path)
        until(lambda: queue.step(book) or (len(tries) > 1 and not queue.progress().problems))
    assert tries == ["tiny", "tiny"]
