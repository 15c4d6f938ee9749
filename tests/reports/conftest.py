from tests.classroom import quiz_book  # noqa: F401
