"""A real `autograder serve`, and a real nginx with the manual's config in front of it."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.service.inbox import until
from tests.tiny import REPOSITORY, command

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
needs_nginx = pytest.mark.skipif(not NGINX, reason="needs nginx")


def manual(language):
    text = (REPOSITORY / "docs/server.md").read_text("utf-8")
    return re.search(rf"(?s)```{language}\n(.*?)```", text)[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serve(cwd, *arguments, **options):
    """The process, with its `port`. What it says after its first line is left to be read."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command("serve", *arguments), cwd=cwd, **pipes, **options) as server:
        try:
            line = server.stdout.readline()
            assert line.startswith("Listening"), line + server.stdout.read()
            server.port = int(re.search(r"127\.0\.0\.1:(\d+)", line)[1])
            yield server
        finally:
            server.terminate()


@contextmanager
def nginx(folder, port, upstream):
    """Serves https://localhost:port, and gives the certificate to trust."""
    folder.mkdir()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    files = "-keyout privkey.pem -out fullchain.pem"
    subprocess.run(f"{make} {names} {files}".split(), cwd=folder, check=True, capture_output=True)
    site = manual("nginx")
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/letsencrypt/live/grader.example.edu": folder,
        "/var/log/nginx": folder,
        "grader.example.edu": "localhost",
        "127.0.0.1:8760": f"127.0.0.1:{upstream}",
    }.items():
        assert theirs in site
        site = site.replace(theirs, str(ours))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder / 'pid'}; error_log {folder / 'error.log'};"
        f"events {{}} http {{ {temp}\n{site} }}"
    )
    start = [NGINX, "-p", folder, "-c", "nginx.conf", "-e", folder / "error.log"]
    with subprocess.Popen(start) as proxy:
        try:
            until(lambda: proxy.poll() is not None or (folder / "pid").exists())
            assert proxy.poll() is None, (folder / "error.log").read_text()
            yield folder / "fullchain.pem"
        finally:
            proxy.terminate()
