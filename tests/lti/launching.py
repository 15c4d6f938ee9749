"""The tiny course's server on a port, with a stand-in LMS that is another site to a browser."""

import threading
from contextlib import closing, contextmanager

from click.testing import CliRunner
from werkzeug.serving import make_server

from autograder.cli import main
from autograder.gradebook import assignments, lti_platforms
from autograder.gradebook.database import open_gradebook
from autograder.lms.lti.platform_keys import PlatformKeys
from tests.lti.platform import INSTRUCTOR, TA, StandIn
from tests.service.inbox import until
from tests.tiny import make_course
from tests.web.served import Served


class Tool(Served):
    def lti(self, *arguments):
        return CliRunner().invoke(main, ["lti", *arguments, "--out", str(self.out)])

    def answer(self, client, user="learner", **how):
        """The form with which the LMS answers this client's login."""
        login = client.post("/lti/login", data=self.lms.login(user, **how))
        assert login.status_code == 302, login.text
        return self.lms.authorize(login.location)

    def launch(self, client, user="learner", **how):
        return client.post("/lti/launch", data=self.answer(client, user, **how))

    def platforms(self):
        with open_gradebook(self.out) as book:
            return lti_platforms.everything(book)

    def links(self):
        with open_gradebook(self.out) as book:
            found = lti_platforms.links(book, lti_platforms.linked(book))
        return {link.resource_link: link for link in found}


@contextmanager
def listening(folder):
    with closing(Tool(make_course(folder / "course"), folder / "out")) as tool:
        server = make_server("127.0.0.1", 0, tool.app, threaded=True)
        tool.url = tool.app.extensions["url"] = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with open_gradebook(tool.out) as book:
            until(lambda: tool.course.assignments() and assignments.names(book))
        try:
            yield tool
        finally:
            server.shutdown()
            server.server_close()


@contextmanager
def linked(tool):
    """A new LMS in place of any other."""
    with open_gradebook(tool.out) as book:
        for platform in lti_platforms.everything(book):
            lti_platforms.remove(book, platform)
    tool.app.extensions["platform_keys"] = PlatformKeys()
    with StandIn(host="localhost") as lms:
        tool.lms = lms
        lms.trust(tool.url)
        lms.enrol("learner", name="Student One")
        lms.enrol("assistant", TA, name="Assistant One")
        lms.enrol("teacher", INSTRUCTOR, name="Teacher One")
        lms.link("link1", "tiny", maximum=5)
        assert tool.lti("add", *lms.add_arguments()).exit_code == 0
        yield tool
