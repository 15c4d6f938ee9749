"""The API that `grader.submit()` and students' own scripts call."""

from dataclasses import replace

import msgspec
from flask import Blueprint, Response, url_for

from autograder.gradebook.accounts import Role
from autograder.model.receipt import Receipt
from autograder.web.access import allow
from autograder.web.student_receipts import receipt_of
from autograder.web.student_work import MAX_BODY_BYTES, TOO_LARGE, find_upload, find_work, hand_in

views = Blueprint("api", __name__, url_prefix="/api")


@views.post("/assignments/<name>/submissions")
@allow(Role.STUDENT, max_bytes=MAX_BODY_BYTES, too_large=TOO_LARGE)
def submit(name: str) -> Response:
    work = find_work(name)  # first, so that nothing can fail between storing and the receipt
    upload = hand_in(name)
    response = _json(receipt_of(replace(work, uploads=[*work.uploads, upload]), upload), 201)
    response.location = url_for(".submission", upload=upload.id)
    return response


@views.get("/submissions/<upload>")
@allow(Role.STUDENT)
def submission(upload: str) -> Response:
    return _json(receipt_of(*find_upload(upload)), 200)


def _json(receipt: Receipt, status: int) -> Response:
    return Response(msgspec.json.encode(receipt), status, mimetype="application/json")
