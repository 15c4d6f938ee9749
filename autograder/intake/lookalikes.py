"""File names that only look like Canvas's, such as `hw_3_40117_ann.ipynb`."""

from collections import defaultdict
from collections.abc import Iterable

from autograder.lms import download_names
from autograder.lms.download_names import Named
from autograder.lms.personal_names import Vocabulary, is_notebook

SHORT_ID = 2  # digits. Such a number is more often a week's or an assignment's than a user's


def not_from_canvas(file_names: Iterable[str], words: Vocabulary) -> set[str]:
    """Of names found together, those whose supposed Canvas id would join different students."""
    by_id: dict[str, dict[str, Named]] = defaultdict(dict)
    for name in file_names:
        if (named := download_names.parse(name)) and named.lms == "canvas" and named.name:
            by_id[named.id][name] = named
    bearers = {named.name for files in by_id.values() for named in files.values()}
    return {
        name
        for files in by_id.values()
        if _is_no_user(list(files.values()), words, among_others=len(bearers) > 1)
        for name in files
    }


def _is_no_user(files: list[Named], words: Vocabulary, among_others: bool) -> bool:
    name, short = files[0].name, len(files[0].id) <= SHORT_ID
    # Canvas gives one id one name, in lower case.
    if name != name.lower() or any(file.name != name for file in files):
        return True
    impersonal = not words.personal(name)
    if impersonal and short:
        return True
    heading = impersonal and not name[-1].isdigit()  # `project2` may be a group
    work = [f.rest for f in files if is_notebook(f.rest) or f.rest.lower().endswith(".zip")]
    # Canvas renames a student's second file of one name.
    if name_several_people(work, words) or len(set(work)) < len(work):
        return short or heading or not among_others
    return heading and not among_others


def name_several_people(file_names: Iterable[str], words: Vocabulary) -> bool:
    people = {words.personal(name).rstrip("0123456789 ") for name in file_names}
    return len(people - {""}) > 1
