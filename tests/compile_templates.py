"""Compiles every template before the tests, hundreds of which would each do so again."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from autograder.reports import templating
from autograder.web.app import create_app
from autograder.web.keyrings import ReviewKeyring
from autograder.web.report_writer import ReportWriter

if __name__ == "__main__":
    sys.dont_write_bytecode = False
    with TemporaryDirectory() as out:
        pages = create_app(ReportWriter(Path(out)), ReviewKeyring({})).jinja_env
        for environment in (pages, templating._environment()):
            for name in environment.list_templates():
                environment.get_template(name)
