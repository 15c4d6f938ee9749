"""Which role an LMS's user has here, after a launch or a reading of the roster.

Moodle calls a non-editing teacher an instructor at a launch and a learner on the roster, and a
teacher who tries "Switch role to student" the other way round. So there it takes both to tell.
"""

from msgspec.structs import replace

from autograder.gradebook.accounts import Role
from autograder.gradebook.lti_platforms import Platform
from autograder.gradebook.lti_users import LtiUser, Member


def after_launch(
    platform: Platform, known: LtiUser | None, member: Member, now: float, *, instructs: bool
) -> LtiUser:
    """`instructs` says whether they already are an instructor here."""
    user = known or LtiUser(0, member)
    role, unconfirmed = member.role, False
    if platform.product == "moodle" and member.ids.get("username") == "guest":
        role = None
    elif platform.product == "moodle" and platform.members_url:
        if role == Role.STUDENT and user.roster_role == Role.INSTRUCTOR:
            role, unconfirmed = None, True
        elif role == Role.INSTRUCTOR and user.roster_role == Role.STUDENT:
            role = Role.TA
        elif role == Role.INSTRUCTOR and not (user.roster_role or instructs):
            role, unconfirmed = Role.TA, True
    return replace(
        user,
        member=_updated(user.member, member, role),
        launched=now,
        launch_role=member.role,
        unconfirmed=unconfirmed,
    )


def after_listing(platform: Platform, known: LtiUser | None, member: Member) -> LtiUser:
    user = known or LtiUser(0, member)
    role, launch_role = member.role, user.launch_role
    if user.roster_role == Role.INSTRUCTOR and role != Role.INSTRUCTOR:
        launch_role = None  # that was before they lost the role
    if platform.product == "moodle" and role == Role.STUDENT and launch_role == Role.INSTRUCTOR:
        role = Role.TA
    return replace(
        user,
        member=_updated(user.member, member, role),
        launch_role=launch_role,
        roster_role=member.role,
        unconfirmed=False,
    )


def after_absence(user: LtiUser) -> LtiUser:
    """No roster lists an LMS's managers or its test student, so their absence is no drop."""
    member = user.member
    if user.roster_role or not (member.is_test or member.role in (Role.TA, Role.INSTRUCTOR)):
        dropped = replace(member, active=False)
        return replace(user, member=dropped, launch_role=None, roster_role=None, unconfirmed=False)
    if user.unconfirmed:
        return replace(user, member=replace(member, role=user.launch_role), unconfirmed=False)
    return user


def _updated(old: Member, new: Member, role: Role | None) -> Member:
    """A launch and the roster each leave out some of what the other tells."""
    return replace(
        new,
        name=new.name or old.name,
        email=new.email or old.email,
        ids=old.ids | new.ids,
        role=role,
        is_test=new.is_test or old.is_test,
        section=new.section or old.section,
    )
