import re
import sqlite3
import threading
from contextlib import closing

import pytest

from autograder.gradebook import accounts
from autograder.gradebook.database import open_gradebook
from autograder.web import access
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from tests.web.client import app_for, csrf, signed_in
from tests.web.served import token


def restarted(served, url=""):
    return create_app(served.writer, CourseKeyring(served.out), served.course, url)


def copy_of(client, app):
    name, other = app.config["SESSION_COOKIE_NAME"], app.test_client()
    other.set_cookie(name, client.get_cookie(name).value)
    return other


def is_in(client):
    return client.get("/nowhere").status_code == 404


def test_a_link_outlives_a_scanner_and_a_session_a_restart(served):
    link = f"/sign-in?token={served.keys['s1']}"
    for fetch in (served.client().head, served.client().get):
        response = fetch(link)
        assert (response.location, response.headers["Referrer-Policy"]) == ("/", "no-referrer")
    assert is_in(copy_of(served.client("s1"), restarted(served)))
    assert served.client().get(link[:-1]).status_code == 401


def test_signing_out_ends_that_session_and_its_copies_only(served):
    laptop, phone = served.client("s1"), served.client("s1")
    stolen = copy_of(laptop, served.app)
    assert laptop.post("/sign-out").status_code == 403
    assert "signed out" in laptop.post("/sign-out", data=token(laptop), follow_redirects=True).text
    assert list(map(is_in, (laptop, copy_of(stolen, restarted(served)), phone))) == [0, 0, 1]


def test_another_site_cannot_swap_the_account_unseen(served):
    client, link = served.client("s1"), f"/sign-in?token={served.keys['s2']}"
    assert client.get(link, headers={"Sec-Fetch-Dest": "image"}).status_code == 403
    assert "Change account?" in client.get(link, headers={"Sec-Fetch-Site": "cross-site"}).text
    assert "Avery" in client.get("/nowhere").text
    client.get(link, headers={"Sec-Fetch-Site": "same-origin"})
    assert "Blake" in client.get("/nowhere").text


@pytest.mark.parametrize("action", ["renew", "revoke"])
def test_an_instructor_ends_a_persons_links_and_sessions(served, action):
    boss, student, classmate = map(served.client, ("instructor", "s1", "s2"))
    address = f"/people/{served.accounts['s1'].id}"
    assert address in boss.get("/people?q=s1@example").text
    fields = token(boss) | {"action": action, "generation": 0}
    page = boss.post(address, data=fields, follow_redirects=True).text
    assert boss.post(address, data=fields).status_code == 409
    assert not is_in(student)
    assert not is_in(signed_in(served.app, served.keys["s1"]))
    assert student.get("/api/nowhere", headers=served.bearer("s1")).status_code == 401
    assert is_in(classmate)
    new = re.findall(accounts.KEY, page)
    assert [is_in(signed_in(served.app, key)) for key in new] == [True] * (action == "renew")


def test_an_instructor_cannot_lock_themselves_out(served):
    boss, address = served.client("instructor"), f"/people/{served.accounts['instructor'].id}"
    fields = token(boss) | {"generation": 0}
    assert boss.post(address, data=fields | {"action": "revoke"}).status_code == 400
    assert boss.post(address, data=fields | {"action": "renew"}).status_code == 200
    assert is_in(boss)


def test_a_revocation_by_another_process_holds_at_once(served):
    client = served.client("ana")
    with open_gradebook(served.out) as book:
        accounts.lock_out(book, served.accounts["ana"], revoked=True)
    assert not is_in(client)


def test_the_api_takes_only_keys_and_pages_only_cookies_even_while_the_book_is_locked(served):
    app = restarted(served)
    view = access.allow(*accounts.Role)(lambda: access.account().name)
    app.add_url_rule("/api/who", "who", view, methods=["POST"])
    client = signed_in(app, served.keys["s1"])
    refused = client.post("/api/who", data=token(client))
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert "key" in refused.json["error"]
    assert app.test_client().get("/nowhere", headers=served.bearer("s1")).status_code == 401
    with closing(sqlite3.connect(served.out / "gradebook.sqlite", 60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert client.post("/api/who", headers=served.bearer("s2")).text == "Blake"


def status_during_a_commit(served, client, address):
    path = served.out / "gradebook.sqlite"
    with closing(sqlite3.connect(path, 60, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        (commit := threading.Timer(0.3, other.commit)).start()
        status = client.get(address).status_code
        commit.join()
    return status


def test_a_new_link_works_while_another_process_commits(served):
    with open_gradebook(served.out) as book:
        key = accounts.new_key(book, served.accounts["s1"])
    assert status_during_a_commit(served, served.client(), f"/sign-in?token={key}") == 302


@pytest.mark.parametrize("address", ["/sign-in?token={}", "/course/"])
def test_a_revoked_link_or_session_is_refused_while_another_process_commits(served, address):
    client = signed_in(restarted(served), key := served.keys["s1"])
    with open_gradebook(served.out) as book:
        accounts.lock_out(book, served.accounts["s1"], revoked=True)
    assert status_during_a_commit(served, client, address.format(key)) == 401


def test_behind_a_proxy_the_cookie_is_secure_and_other_hosts_are_refused(served):
    client = restarted(served, "https://grader.example.edu").test_client()
    link = f"/sign-in?token={served.keys['s1']}"
    cookie = client.get(f"https://grader.example.edu{link}").headers["Set-Cookie"]
    assert re.fullmatch(r"__Host-.*; Secure; HttpOnly; Path=/; SameSite=Lax", cookie)
    assert client.get(f"https://other.example.edu{link}").status_code == 400


def test_a_large_form_is_refused(served):
    client = served.client("s1")
    response = client.post("/sign-out", data=token(client) | {"x": "x" * 300_000})
    assert (response.status_code, "200 kB" in response.text) == (413, True)
    address, size = "/api/assignments/tiny/submissions", {"CONTENT_LENGTH": str(60 << 20)}
    response = client.post(address, headers=served.bearer("s1"), environ_overrides=size)
    assert (response.status_code, "50 MB" in response.json["error"]) == (413, True)


def test_hidden_names_stay_hidden_after_a_restart(ana, out):
    ana.post("/a/quiz/names", data=csrf(ana))
    app = app_for(out)
    pages = [signed_in(app, key).get("/a/quiz/students").text for key in ("token-a", "token-b")]
    assert ["Avery" in page for page in pages] == [False, True]
