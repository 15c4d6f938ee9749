"""The queue, stepped by hand."""

from autograder.gradebook import accounts, people
from autograder.gradebook.database import open_gradebook
from autograder.model.students import Student
from autograder.service.inbox import dispatcher
from autograder.service.inbox.editions import Editions
from autograder.service.inbox.messages import Start
from tests import tiny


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
    root, out = tiny.make_course(tmp_path / "course"), tmp_path / "out"
    with open_gradebook(out, create=True) as book:
        editions = Editions(root, out, "landlock")
        editions.refresh(editions.stamp())
        queue = dispatcher.Dispatcher(Start(str(root), str(out), "landlock", 1), editions, int)
        assert class_after_a_step() == set()
        launch("ann")
        assert class_after_a_step() == {"ann"}
        launch("bob")
        assert class_after_a_step() == {"ann"}
        queue._served["tiny"].rests_until = 0
        assert class_after_a_step() == {"ann", "bob"}
