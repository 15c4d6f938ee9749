"""What a group's page shows, and where it leads next."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from flask import abort, render_template, request
from flask.typing import ResponseReturnValue

from autograder.gradebook import marks, runs, shares
from autograder.gradebook.changes import Conflict
from autograder.gradebook.marks import Mark
from autograder.gradebook.shares import SharedBy
from autograder.model.errors import Problem
from autograder.model.records import Question
from autograder.reports import student_report
from autograder.scoring.review_keys import handle, version
from autograder.web import edits, forms, groups, request_context, sections
from autograder.web.access import ta_name
from autograder.web.groups import Group
from autograder.web.request_context import Page, assignment, book, field, link

LOOK_AHEAD = 5  # groups that a form names, so that saving finds the next without reading the class


class GroupPage:
    """The question and group that the address names, as they are now."""

    def __init__(self, near: str | None = None) -> None:
        """With `near`, a student's handle, only the groups around that student are loaded."""
        self.question = request_context.question()
        self.rubric = marks.rubrics(book(), assignment()).get(self.question.id, ())
        self.shown = sections.ids()
        self.whole = self._all() if near is None else self._around(near)  # of every section
        self.groups = groups.narrowed(self.whole, self.shown)
        self.focus = request.args.get("student")
        # The student from whose page the TA came, and to which saving returns.
        self.back = (
            request_context.student_for(back) if (back := request.values.get("back")) else ""
        )
        self.plan = shares.load(book(), assignment().name)
        self.group = next(filter(self._is_named, self.groups), None)

    def _all(self) -> list[Group]:
        return groups.of_question(book(), assignment().name, self.question)

    def _around(self, near: str) -> list[Group]:
        student = request_context.student_for(near)
        return groups.around(book(), assignment().name, self.question, student)

    def _is_named(self, group: Group) -> bool:
        if "group" in request.args:
            return group.key.id == request.args["group"]
        return _holds(group, self.focus)

    @property
    def home(self) -> Group | None:
        """Where the machine puts this group's answers, if anyone is there."""
        if self.group is None or self.group.key == self.group.home:
            return self.group
        # Its mark is the one that it has in the chosen section, or else in any.
        marked = (group for group in self.groups if group.authors)
        return next((g for g in chain(marked, self.whole) if g.key == self.group.home), None)

    def way_out(self) -> str:
        """Where to go instead, if the group that was asked for has nobody in the chosen section."""
        if self.group or not any(map(self._is_named, self.whole)):
            return ""
        if "group" in request.args:
            return link("pages.question", question=self.question.id)
        back = handle(self.back) if self.back else None
        here = {"question": self.question.id, "student": self.focus, "back": back}
        return link("marking.group", section=None, **here)

    @property
    def versions(self) -> dict[str, str]:
        """All that a TA who saves here should have seen, in parts, so as to say which changed."""
        members = self.group.members if self.group else []
        return {
            "members": version([member.student for member in members]),
            "answers": version([member.answer.basis for member in members]),
            "marks": version([member.mark for member in members]),
            "rubric": " ".join([*edits.item_versions(self.rubric), str(self.question.points)]),
            "home": version(self.home and self.home.mark),
        }

    @cached_property
    def given(self) -> dict[str, Mark]:
        """The whole class's marks, also of those who are not graded just now."""
        return marks.of_question(book(), assignment().name, self.question.id)

    @property
    def holders_version(self) -> str:
        return version(sorted((s, mark.items) for s, mark in self.given.items() if mark.items))

    def having(self, item: int) -> list[str]:
        return [student for student, mark in self.given.items() if item in (mark.items or ())]

    def has_changed(self, part: str) -> bool:
        return request.form.get(f"seen_{part}") != self.versions[part]

    def as_seen(self) -> Group:
        """The group, if it is still as the form showed it."""
        again = "Look it over, and save again."
        if self.group is None or self.has_changed("members"):
            raise Conflict(f"Students joined or left this group while you had it open. {again}")
        if self.has_changed("answers"):
            raise Conflict(f"An answer here was handed in or graded again meanwhile. {again}")
        if self.has_changed("rubric"):
            raise Conflict(
                "The rubric or the points changed while you had this open, so any item that "
                f"changed is no longer ticked. {again}"
            )
        if self.has_changed("marks"):
            theirs = edits.describe(self.question, self.rubric, self.group.mark)
            raise Conflict(
                f"This group changed while you had it open. {', '.join(self.group.authors)} "
                f"gave it: {theirs or 'the score from the checks'}. Save again to replace that."
                if self.group.authors
                else f"This group’s mark was taken back while you had it open. {again}"
            )
        return self.group

    @cached_property
    def own_students(self) -> set[str] | None:
        """None unless this TA was given sections."""
        me = ta_name()
        if self.plan.by != SharedBy.SECTION or me not in self.plan.markers.values():
            return None
        markers = shares.markers_of_students(book(), assignment().name, self.plan)
        return {student for student, ta in markers.items() if ta == me}

    @property
    def marker(self) -> str:
        """The other TA who was given this question, if any."""
        ta = self.plan.markers.get(self.question.id, "")
        return ta if self.plan.by == SharedBy.QUESTION and ta != ta_name() else ""

    def of_others(self, group: Group) -> int:
        own = self.own_students
        return 0 if own is None else sum(member.student not in own for member in group.members)

    def needs_me(self, group: Group) -> bool:
        return bool(group.left) if self.own_students is None else group.waits_for(self.own_students)

    @property
    def way_back(self) -> str:
        return link("pages.notebook", student=handle(self.back), _anchor=f"q-{self.question.id}")

    def first_left(self) -> str:
        """The link to a group that needs a TA: of their own share, and free, if there is one."""
        left = [group for group in self.groups if self.needs_me(group)]
        left = left or [group for group in self.groups if group.left]
        return self._link_to(next(chain(self._free(left), left), None))

    def upcoming(self, after: Group) -> str:
        """For the form: a member of each of the next groups that need this TA."""
        place = self.groups.index(after)
        left = filter(self.needs_me, self.groups[place + 1 :] + self.groups[:place])
        return " ".join(handle(group.members[0].student) for group in islice(left, LOOK_AHEAD))

    def next_left(self, after: Group) -> str:
        """The link to the first upcoming group that still needs a TA, and has none on it."""
        named = field("upcoming").split()[:LOOK_AHEAD]

        def later() -> Iterator[Group]:
            for near in named:
                around = groups.narrowed(self._around(near), self.shown)
                yield from (group for group in around if _holds(group, near))
            if len(named) == LOOK_AHEAD:  # other TAs have all of those, and there may be more
                yield from groups.narrowed(self._all(), self.shown)

        left = (group for group in later() if group.key != after.key and self.needs_me(group))
        group = next(self._free(left), None)
        if group is None and ta_name() in self.plan.markers.values():
            return link("marking.start", after=self.question.id)
        return self._link_to(group)

    def _free(self, among: Iterable[Group]) -> Iterator[Group]:
        taken = set(request_context.presence().others().values())
        return (group for group in among if (self.question.id, group.key.id) not in taken)

    def _link_to(self, group: Group | None) -> str:
        if group:
            return group_link(self.question, group=group.key.id)
        return link("pages.question", question=self.question.id)

    def typed(self) -> edits.Entered:
        """What was entered, less the ticks of items that are no longer what they were."""
        then, now = request.form.get("seen_rubric", "").split(), edits.item_versions(self.rubric)
        same = {str(place) for place, item in enumerate(now) if then[place : place + 1] == [item]}
        entered = entered_in_form()
        return entered._replace(items=tuple({*same, edits.NO_ITEM}.intersection(entered.items)))

    def show(self, problem: Problem | None = None) -> ResponseReturnValue:
        if self.group is None:
            # A regrade or another TA has moved them. What was typed follows the first.
            first = request.form.get("first")
            homes = (g for g in self.groups if _holds(g, first))
            self.group = next(homes, None)
        group, asked = self.group, self.question
        if group is None:
            gone = "That group is no longer there: its students were moved or graded again."
            abort(409 if problem else 404, gone)
        request_context.presence().arrive(asked.id, group.key.id)
        variants = group.variants()
        for members in variants:
            members.sort(key=lambda member: handle(member.student) != self.focus)
        variants.sort(key=lambda members: handle(members[0].student) != self.focus)
        page = Page(variants, 12)
        results = [runs.result(book(), members[0].run, asked.id) for members in page.items]
        place = self.groups.index(group)
        typed = problem and request.form.get("action") == "mark"
        html = render_template(
            "group.html",
            view=self,
            question=asked,
            group=group,
            page=page,
            variants=list(zip(page.items, results, strict=True)),
            kinds=len(variants),
            checks=student_report.checks(results[0], {}, show_hidden=True),
            failure=results[0].failure,
            place=place,
            upcoming=self.upcoming(group),
            left=sum(map(self.needs_me, self.groups)),
            entered=self.typed() if typed else edits.Entered.showing(group.offered),
            typed=typed,
            names={m.student: m.name for each in self.whole for m in each.members},
            describe=lambda mark: edits.describe(asked, self.rubric, mark),
            problem=problem,
        )
        return html, forms.status(problem)


def _holds(group: Group, wanted: str | None) -> bool:
    return any(handle(member.student) == wanted for member in group.members)


def entered_in_form() -> edits.Entered:
    items = tuple(request.form.getlist("item"))
    return edits.Entered(field("score"), field("comment"), items, field("reason"))


def group_link(question: Question, **which: str) -> str:
    return link("marking.group", question=question.id, back=field("back") or None, **which)
