import configparser
import csv
import re
import shlex
import socket
from contextlib import ExitStack

import psutil
import pytest
import requests
from click.testing import CliRunner

from autograder.cli import main
from autograder.sandbox.host import protection
from tests.tiny import autograder, leftovers, make_course, own_temp
from tests.web.running import free_port, manual, needs_nginx, nginx, serve


def visitor():
    session = requests.Session()
    session.trust_env = False
    return session


def ta_link(course, *arguments):
    autograder(course, "links", "--ta", "Ana", "--to", "links.csv", *arguments)
    with (course / "links.csv").open() as file:
        return next(csv.DictReader(file))


def test_it_keeps_to_loopback_runs_once_outlasts_slow_clients_and_stops_cleanly(tmp_path):
    course, port, ana = make_course(tmp_path / "course"), free_port(), visitor()
    home = f"http://127.0.0.1:{port}"
    with serve(course, "--port", port, env=own_temp(tmp_path / "temp")) as server:
        listening = [c for c in psutil.Process(server.pid).net_connections() if not c.raddr]
        assert [tuple(each.laddr) for each in listening] == [("127.0.0.1", port)]
        second = autograder(course, "serve", "--port", 0)
        assert (second.returncode, "already running" in second.stderr) == (1, True)
        row = ta_link(course)
        with ExitStack() as stack:
            for _ in range(120):
                slow = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                slow.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nx")
            assert "Ana" in ana.get(row["link"], timeout=20).text
            server.terminate()
            said = server.stdout.read()
        assert server.wait() == 0
        assert "Traceback" not in said and row["key"] not in said
    assert not leftovers(tmp_path / "temp")
    with serve(course, "--port", port):
        assert "Ana" in ana.get(home).text


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--url", "http://grader.example.edu"], "must start with https://"),
        (["--url", "https://example.edu:x"], "is not an address"),
        (["--no-sandbox"], "No such option"),
        ([], "holds no assignments"),
    ],
)
def test_a_wrong_call_is_refused_and_leaves_nothing(tmp_path, arguments, said):
    done = autograder(tmp_path, "serve", *arguments, timeout=60)
    assert (done.returncode, said in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_it_refuses_to_run_without_the_sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(make_course(tmp_path))
    monkeypatch.setattr(protection, "has_libseccomp", lambda: False)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    done = CliRunner().invoke(main, ["serve", "--port", "0"])
    assert done.exit_code == 2
    assert "libseccomp" in done.output and "--no-sandbox" not in done.output


@needs_nginx
def test_the_manuals_proxy_signs_in_and_logs_no_key_even_when_the_server_is_down(tmp_path):
    course, port, ana = make_course(tmp_path / "course"), free_port(), visitor()
    url = f"https://localhost:{port}"
    with (
        serve(course, "--port", 0, "--url", url) as server,
        nginx(tmp_path / "nginx", port, server.port) as certificate,
    ):
        ana.verify, row = str(certificate), ta_link(course)
        page = ana.get(row["link"])
        assert page.url.startswith(f"{url}/") and "Ana" in page.text
        assert [cookie.secure for cookie in ana.cookies] == [True]
        assert ana.get(f"{url}/a/tiny", allow_redirects=False).next.url == f"{url}/a/tiny/"
        server.terminate()
        server.wait()
        assert ana.get(row["link"]).status_code == 502
    logs = "".join(path.read_text() for path in (tmp_path / "nginx").glob("*.log"))
    assert "GET /sign-in" in logs and row["key"] not in logs


def test_the_manuals_unit_starts_the_server_as_it_can_be_called():
    unit = configparser.ConfigParser()
    unit.read_string(manual("ini"))
    _, name, *arguments = shlex.split(unit["Service"]["ExecStart"])
    assert main.get_command(None, name).make_context(name, arguments).params["url"]


def test_the_demos_lines_work_outside_a_course_folder_until_a_real_class_comes(tmp_path):
    said = autograder(tmp_path, "demo", "linear_systems", "--students", 4, "--jobs", 1).stdout
    _, _, *arguments = shlex.split(re.search(r"autograder serve.*", said)[0])
    with serve(tmp_path, *arguments, "--port", 0) as server:
        links = dict(re.findall(r"as an? (\w+): (\S+)", said.replace(":8760", f":{server.port}")))
        student, ta = (visitor().get(links[role]) for role in ("student", "TA"))
        assert "/course/linear_systems/" in student.text
        assert "/a/linear_systems/" in ta.url + ta.text
        (tmp_path / "roster.csv").write_text("id,name\n1,Avery\n")
        autograder(tmp_path, "links", "--roster", "roster.csv", "--to", "links.csv")
        assert "synthetic" not in (tmp_path / "links.csv").read_text()
        assert {visitor().get(link).status_code for link in links.values()} == {401}
