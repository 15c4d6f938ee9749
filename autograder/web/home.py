"""The staff's home: each assignment at a glance, and what needs this person."""

from datetime import UTC, datetime
from typing import NamedTuple

from flask import Blueprint, current_app, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from autograder.gradebook import assignments, lti_outbox, lti_platforms, regrade_requests
from autograder.gradebook.lti_platforms import Platform
from autograder.model.late_policy import due_date
from autograder.model.records import Assignment
from autograder.model.schedule import show_time
from autograder.scoring.schedule import Timetable
from autograder.web import lti_grades, sections
from autograder.web.access import STAFF, allow, ta_name
from autograder.web.class_summary import ClassSummary, class_summary
from autograder.web.request_context import book
from autograder.web.workload import NOBODY

views = Blueprint("home", __name__)


class Glance(NamedTuple):
    assignment: Assignment
    summary: ClassSummary
    state: str
    due: str
    to_mark: int  # groups
    has_share: bool
    regrade_requests: int
    lms_trouble: int  # students

    @property
    def needs_me(self) -> bool:
        return bool(
            self.to_mark or self.summary.in_doubt or self.regrade_requests or self.lms_trouble
        )


@views.get("/")
@allow(*STAFF)
def home() -> ResponseReturnValue:
    course, names = current_app.extensions["course"], assignments.names(book())
    if course is None and len(names) == 1:
        return redirect(url_for("pages.overview", name=names[0]))
    platform = lti_platforms.linked(book()) if course else None
    glances = [_glance(assignments.load(book(), name), platform) for name in names]
    return render_template(
        "home.html",
        glances=sorted(glances, key=lambda glance: not glance.needs_me),
        now=datetime.now(UTC),
        queue=course.queue() if course else None,
        lms_fault=lti_outbox.contact(book(), platform).retry.error if platform else "",
        problems=course.problems() if course else (),
    )


def _glance(assignment: Assignment, platform: Platform | None) -> Glance:
    summary, now = class_summary(book(), assignment), datetime.now(UTC)
    timetable = Timetable.load(book(), assignment)
    state = "open" if assignment.schedule.is_open(now) else "not open"
    if has_share := ta_name() in summary.work.markers:
        to_mark = summary.work.share(ta_name()).left
    else:  # only what totals wait for, and nobody else was given
        to_mark = summary.work.share(NOBODY).written_left
    shown = sections.ids(assignment.name)
    asking = regrade_requests.waiting(book(), assignment.name)
    return Glance(
        assignment,
        summary,
        "released" if timetable.is_released(now) else state,
        show_time(timetable.policy, due_date(timetable.policy)) if timetable.policy.due else "",
        to_mark,
        has_share,
        sum(shown is None or each.student in shown for each in asking),
        lti_grades.troubled(platform, assignment) if platform else 0,
    )
