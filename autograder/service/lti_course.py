"""Registering an LMS, linking its one course, and what launches tell about that course."""

from msgspec.structs import replace

from autograder.gradebook import accounts, assignments, lti_outbox, lti_platforms, lti_users, sent
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.lti_platforms import Link, Platform
from autograder.lms.lti.launch import Launch
from autograder.model.errors import WrongCall
from autograder.scoring import ledger


def register(book: Gradebook, given: Platform) -> Platform:
    """A registration that is there already gets the new addresses, and keeps its course."""
    with transaction(book):
        known = lti_platforms.find(book, given.issuer, given.client_id) or given
        platform = replace(
            known,
            deployment_id=given.deployment_id or known.deployment_id,
            auth_url=given.auth_url,
            token_url=given.token_url,
            keys_url=given.keys_url,
            token_audience=given.token_audience or known.token_audience,
            context_id=given.context_id or known.context_id,
        )
        return link_course(book, platform)


def link_course(book: Gradebook, platform: Platform) -> Platform:
    """Saves it with its `context_id`. What was known of an earlier course is forgotten."""
    with transaction(book):
        before = lti_platforms.linked(book) if platform.context_id else None
        if before and (before.issuer, before.client_id) != (platform.issuer, platform.client_id):
            raise WrongCall(
                f"Course {before.context_id} of {before.issuer} (client {before.client_id}) is "
                "linked already, and only one can be. Run `autograder lti remove` for it first."
            )
        if before and before.context_id != platform.context_id:
            lti_platforms.forget_links(book, before)
            _end_access(book, before)
            platform = replace(
                platform, context_title="", members_url="", line_items_url="", scopes=()
            )
        platform = lti_platforms.save(book, platform)
        if platform.context_id and (not before or before.context_id != platform.context_id):
            _note_earlier_grades(book, platform)
        return platform


def _note_earlier_grades(book: Gradebook, platform: Platform) -> None:
    for name in assignments.names(book):
        ledger.note_released(book, name)
        if sent.load(book, name, None):
            lti_outbox.change_progress(book, platform, name, went_by_file=True)


def remove(book: Gradebook, platform: Platform) -> None:
    with transaction(book):
        if platform.context_id:
            _end_access(book, platform)
        lti_platforms.remove(book, platform)


def _end_access(book: Gradebook, platform: Platform) -> None:
    """The course may have been linked by mistake, so nothing stays that rested on its roles."""
    for each in accounts.everyone(book):
        if each.renewed_from_lms or (each.from_lms and each.is_staff):
            accounts.lock_out(book, each, revoked=each.revoked)
    for user in lti_users.everyone(book, platform):
        if not (account := accounts.get(book, user.account)):
            continue
        member = user.member
        if user.launched or account.is_raised:
            account = replace(account, generation=account.generation + 1)
        if account.own_role and account.is_raised:
            member = replace(member, active=False)
            if account.from_lms:
                account = replace(account, dropped=True)
            else:
                account = replace(account, role=account.own_role, own_role=None)
        accounts.save(book, account)
        user = replace(user, member=member, launch_role=None, roster_role=None, unconfirmed=False)
        lti_users.save(book, platform, user)


def as_told_by(platform: Platform, launch: Launch) -> Platform:
    """The platform with the launch's course, and the addresses of that course's services."""
    return replace(
        platform,
        deployment_id=launch.deployment_id,
        context_id=launch.context.id,
        context_title=launch.context.title or platform.context_title,
        members_url=launch.roster.context_memberships_url or platform.members_url,
        line_items_url=launch.grades.lineitems or platform.line_items_url,
        scopes=launch.grades.scope or platform.scopes,
        product=launch.product.product_family_code or platform.product,
    )


def note_link(book: Gradebook, platform: Platform, launch: Launch) -> Link:
    """Remembers the link that was opened. Its custom parameter beats an instructor's choice."""
    if platform.product == "canvas" and launch.resource_link.id == launch.context.id:
        # All of Canvas's launches that have no link of their own share this id.
        return Link(platform.id, "", launch.assignment)
    known = lti_platforms.link(book, platform, launch.resource_link.id)
    before = known or Link(platform.id, launch.resource_link.id)
    link = replace(
        before,
        assignment=launch.assignment or before.assignment,
        line_item_url=launch.grades.lineitem or before.line_item_url,
        title=launch.resource_link.title or before.title,
        named_by_lms=bool(launch.assignment),
    )
    if link != known:
        lti_platforms.save_link(book, link)
    return link
