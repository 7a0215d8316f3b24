"""The ledger and its checkpoints behind a real PgBouncer, which hands out a connection for each transaction."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest
from actions.till import ALICE, PAY, Till

from support.polling import poll_until
from support.programs import apt_install


def find():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


@pytest.fixture
def pooled_url(postgres_url, tmp_path):
    assert find() or apt_install("pgbouncer"), "These tests need PgBouncer: install it, and put it on the PATH."
    server = urlsplit(postgres_url)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user={server.username} password={server.password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
    )
    as_user = ["--user", "nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([find(), "--quiet", *as_user, tmp_path / "pgbouncer.ini"]) as bouncer:
        try:
            with socket.socket() as probe:
                poll_until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
            yield f"postgresql://{server.username}@127.0.0.1:{port}{server.path}"
        finally:
            bouncer.kill()


def test_two_replicas_set_up_and_pay_through_it(pooled_url, postgres_url, tmp_path):
    with pytest.raises(psycopg.OperationalError, match="unsupported startup parameter"):
        psycopg.connect(pooled_url, options="-c statement_timeout=1000")
    with ThreadPoolExecutor(8) as pool:
        one, other = pool.map(lambda steps: Till(tmp_path, pooled_url, *steps), [[PAY], []])
        assert one.say().outcome == "confirm"
        chats = pool.map(lambda n: other.say("Hello.", thread=f"t{n}", user=f"user{n}").outcome, range(24))
        assert list(chats) == ["answered"] * 24
    assert (other.say("yes").outcome, other.paid, one.statuses) == ("answered", [1000], ["executed"])
    assert one.ledger.audit.verify().problem is None and one.agent.forget(**ALICE) and not other.state.values
    for till in (one, other):
        till.close()
    with psycopg.connect(postgres_url) as direct:
        schemas = direct.execute("SELECT schemaname FROM pg_tables WHERE tablename = 'checkpoints'").fetchall()
    assert schemas == [("hindgate_checkpoints",)]
