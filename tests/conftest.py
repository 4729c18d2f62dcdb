import pytest
from harness import S3, Cluster, MariaDb, Partload, Postgres, Sshd
from harness.events import COLUMNS, ENGINE, write_events


@pytest.fixture(scope="session")
def cluster():
    """Three shards of weights 2, 4 and 5. A module may override it; `db` and `partload` follow."""
    with Cluster() as started:
        yield started


@pytest.fixture
def db(cluster):
    """A new database on every node."""
    with cluster.database() as database:
        yield database


@pytest.fixture
def t(db):
    """A table of events, and its INSERT twin."""
    return db.twins(COLUMNS, ENGINE)


@pytest.fixture
def path(t, tmp_path):
    """A file of events, whose rows the twin has."""
    return write_events(tmp_path / "a.csv", t)


@pytest.fixture
def program(tmp_path):
    """Runs partload in tmp_path, for tests that need no cluster."""
    runner = Partload(tmp_path)
    yield runner
    runner.close()


@pytest.fixture
def partload(cluster, db, tmp_path):
    """Runs partload in tmp_path, with the cluster as its default host."""
    runner = Partload(tmp_path, cluster.host)
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def sshd():
    """An sshd on the addresses of the default cluster's nodes."""
    with Sshd() as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as started:
        yield started


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as started:
        yield started


@pytest.fixture(scope="session")
def s3():
    with S3() as started:
        yield started
