"""The tiny course behind the application of `serve`, and a signed-in client for any role."""

import re

from autograder.gradebook import accounts
from autograder.gradebook.accounts import Role
from autograder.gradebook.database import open_gradebook
from autograder.model.students import Student
from autograder.service.served_course import ServedCourse
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from autograder.web.report_writer import ReportWriter

STUDENTS = {"s1": "Avery", "s2": "Blake", "s3": "Casey"}
STAFF = {"ana": Role.TA, "bo": Role.TA, "instructor": Role.INSTRUCTOR}


class Served:
    """`accounts` and `keys` are by the names in STUDENTS and STAFF."""

    def __init__(self, root, out, url=""):
        self.root, self.out, self.url = root, out, url
        with open_gradebook(out, create=True) as book:
            self.accounts = {who: accounts.add(book, role, who) for who, role in STAFF.items()}
            for who, name in STUDENTS.items():
                student = Student(who, name, {"id": who, "email": f"{who}@example.edu"})
                self.accounts[who] = accounts.add(book, Role.STUDENT, name, student.email, student)
            self.keys = {who: accounts.new_key(book, each) for who, each in self.accounts.items()}
        self.course = ServedCourse(root, out)
        self.writer = ReportWriter(out)
        self.app = create_app(self.writer, CourseKeyring(out), self.course, url)

    def client(self, who=None):
        """Signed in as `who`, or a stranger."""
        client = self.app.test_client()
        if who:
            assert client.get(f"/sign-in?token={self.keys[who]}").status_code == 302
        return client

    def bearer(self, who):
        return {"Authorization": f"Bearer {self.keys[who]}"}

    def close(self):
        self.course.close()
        self.writer.finish()


def token(client):
    """The field that every form needs. Any page has it, in the form that signs out."""
    return {"csrf": re.search(r'"csrf" value="(.*?)"', client.get("/nowhere").text)[1]}
