"""Putting the application together."""

import sqlite3
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, g, render_template, request, send_file
from flask.typing import ResponseReturnValue
from flask_login import current_user
from jinja2 import FileSystemLoader
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from autograder.gradebook import assignments, changes, lti_platforms
from autograder.reports import student_report, templating
from autograder.reports.compiled_templates import CompiledTemplates
from autograder.reports.templating import TEMPLATES, add_filters
from autograder.scoring.review_keys import handle
from autograder.service.served_course import ServedCourse
from autograder.web import (
    access,
    api,
    attempts,
    change_history,
    decisions,
    drops,
    hand_ins,
    home,
    lti_choose,
    lti_grades,
    lti_launch,
    lti_register,
    lti_roster,
    lti_setup,
    marking,
    names,
    not_final,
    pages,
    people,
    question_rulings,
    regrades,
    request_context,
    sections,
    shared_extensions,
    shares,
    sign_in,
    similarity,
    student_decisions,
    student_grade,
    student_pages,
    term,
)
from autograder.web.access import ta_name
from autograder.web.fixes import diff
from autograder.web.keyrings import Keyring
from autograder.web.report_writer import ReportWriter
from autograder.web.solutions import solution_parts

# A TA who opens one of these has left the group that they were on.
ELSEWHERE = ("home.home", "pages.overview", "pages.question", "not_final.doubts")


def create_app(
    writer: ReportWriter, keyring: Keyring, course: ServedCourse | None = None, url: str = ""
) -> Flask:
    """With a course it is the application of `serve`, and without one that of `review`."""
    app = Flask(__name__)
    app.extensions.update(presence=request_context.Presence(), report_writer=writer, handles={})
    app.extensions.update(course=course, url=url)
    app.jinja_loader = FileSystemLoader([Path(__file__).with_name("templates"), TEMPLATES])
    add_filters(app.jinja_env)
    app.jinja_env.bytecode_cache = CompiledTemplates(__file__, templating.__file__)
    app.jinja_env.globals.update(
        link=request_context.link,
        shown_name=request_context.shown_name,
        names_hidden=request_context.names_hidden,
        without_names=names.without_names,
        handle=handle,
        solution_parts=solution_parts,
        diff=diff,
        decided=student_report.decided,
        serving=course is not None,
    )
    access.guard(app, keyring, url)
    sections.install(app)
    app.register_blueprint(sign_in.views)
    for module in (home, term, hand_ins, shared_extensions, similarity, shares):
        app.register_blueprint(module.views)
    if course:
        app.register_blueprint(people.views)
        app.register_blueprint(lti_roster.views)
        for module in (lti_launch, lti_choose, lti_grades, lti_register, lti_setup):
            app.register_blueprint(module.views)
        for module in (student_pages, student_grade, api):
            app.register_blueprint(module.views)
    for module in (attempts, drops):
        app.register_blueprint(module.views)
    for module in (pages, marking, change_history, not_final):
        app.register_blueprint(module.views)
    for module in (decisions, student_decisions, question_rulings, regrades):
        app.register_blueprint(module.views)

    @app.get("/base.css")
    def shared_style() -> Response:
        return send_file(TEMPLATES / "base.css")

    @app.before_request
    def find_assignment() -> None:
        if request.path.startswith("/a/") and (name := (request.view_args or {}).pop("name", None)):
            book = request_context.book()
            if name not in assignments.names(book):
                abort(404, "The gradebook has no such assignment.")
            g.assignment = assignments.load(book, name)
        if request.endpoint in ELSEWHERE:
            request_context.presence().leave()

    @app.teardown_request
    def close_book(_: BaseException | None) -> None:
        if "closing" in g:
            g.closing.close()

    @app.context_processor
    def for_every_page() -> dict[str, Any]:
        account = access.account() if current_user.is_authenticated else None
        if "assignment" not in g:
            return {"account": account}
        return {
            "account": account,
            "assignment": g.assignment,
            "last_change": changes.last_to_undo(g.book, g.assignment, ta_name()),
            "others": request_context.presence().others(),
            "writer": writer,
            "lms_linked": bool(course and lti_platforms.linked(g.book)),
        }

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
        if access.is_api():
            return {"error": error.description}, error.code or 500, headers
        return render_template("error.html", error=error), error.code or 500, headers

    @app.errorhandler(sqlite3.OperationalError)
    def unavailable(error: sqlite3.OperationalError) -> ResponseReturnValue:
        g.pop("assignment", None)  # the page must not need the gradebook
        if not (current_user.is_authenticated and access.account().is_staff):
            app.logger.error("gradebook.sqlite: %s", error)
            return explain(ServiceUnavailable("The server cannot do that now. Try again soon."))
        advice = "Mend the cause, and look in History for your last change."
        return explain(ServiceUnavailable(f"gradebook.sqlite: {error}. {advice}"))

    return app
