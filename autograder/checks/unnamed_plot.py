"""Asks a notebook for the plot that a question's cells drew."""

from autograder.checks.nb_fixture import Conversation, NoValue
from autograder.checks.plots import Plot
from autograder.model.records import FailureKind
from autograder.notebooks.plot_cells import plot_name

WHERE = "Draw it in a cell between the question and its `grader.check`, and run that cell."


def read_plot(conversation: Conversation, question: str) -> Plot:
    try:
        drawn = conversation.read(plot_name(question))
    except NoValue as error:
        if error.kind == FailureKind.NOT_DEFINED:
            message = "No plot was drawn for this question."
            missing = NoValue(message, mistake="placeholder", hint=WHERE)
            missing.args = (f"{message} Does '{question}' have `plot: true`?",)  # for staff
            raise missing from None
        message = "Your plot could not be read. It may hold too much."
        raise NoValue(message, mistake=error.mistake) from None
    finally:
        seen = conversation.seen[-1]
        seen.name, seen.value = "plot", None
    seen.value, seen.drawn = Plot(drawn), True
    plot: Plot = seen.value
    return plot
