"""`make test-packages`: each package works with the checkout and the engine's cache hidden."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, require

# $0 is the installed program.
FIRST_LOAD = r"""
set -e
trap '"$0" sandbox down --delete' EXIT
"$0" --version
export CLICKHOUSE_HOST=$("$0" sandbox up --port 0 --json | grep -o '127.0.0.1:[0-9]*')
"$0" sandbox sql "CREATE TABLE t_local (id UInt64) ORDER BY id"
"$0" sandbox sql "CREATE TABLE t AS t_local ENGINE = Distributed(sandbox, default, t_local, id)"
(echo id; seq 100) > rows.csv
"$0" load default.t rows.csv
"$0" sandbox sql "SELECT 'sum', sum(id) FROM t_local"
"""

# Empty folders cover the build and the cache, in a mount namespace that ends with the command.
HIDDEN = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'


def package(pattern):
    return max((ROOT / "dist").glob(pattern), key=lambda path: path.stat().st_mtime)


def assert_loads(program, folder):
    engine = subprocess.check_output([ROOT / "scripts/fetch-engine"], text=True).strip()
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    require(subprocess.run([*unshare, "true"], check=False).returncode == 0, "mount namespaces")
    hide = [*unshare, "sh", "-c", HIDDEN, "sh", ROOT, Path(engine).parent]
    env = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}
    output = subprocess.check_output(
        [*hide, "sh", "-c", FIRST_LOAD, program], env=env, cwd=folder, text=True
    )
    assert "sum\t2550\nsum\t2500\n" in output


def pip_install(folder, what):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "--quiet", what], check=True)
    code = "import partload; print(partload.find_program()); partload.spark.write"
    found = subprocess.check_output([folder / "venv/bin/python", "-c", code], env={}, text=True)
    assert found.startswith(str(folder))
    return folder / "venv/bin/partload"


def test_tarball(tmp_path):
    tree = tmp_path / "any where"
    tree.mkdir()
    subprocess.run(
        ["tar", "-xf", package("*.tar.gz"), "--strip-components=1"], cwd=tree, check=True
    )
    lines = subprocess.check_output(["ldd", tree / "bin/partload"], text=True).splitlines()
    outside = {
        line.split(".")[0].strip() for line in lines if "=>" in line and "any where" not in line
    }
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv"}
    listed = (tree / "share/doc/partload/licenses/libraries.txt").read_text()
    carried = {path.name for path in (tree / "lib/partload").iterdir()} - {"libchdb.so"}
    assert carried == {line.split()[0] for line in listed.splitlines()}
    (tmp_path / "link").symlink_to(tree / "bin/partload")
    assert_loads(tmp_path / "link", tmp_path)


def test_deb(tmp_path):
    require(os.geteuid() == 0, "root, to install a package")
    require(not Path("/usr/bin/partload").exists(), "a machine on which partload is not installed")
    try:
        subprocess.run(["dpkg", "--install", package("*.deb")], check=True)
        assert_loads("/usr/bin/partload", tmp_path)
    finally:
        subprocess.run(["dpkg", "--purge", "partload"], check=True)


def test_wheel(tmp_path):
    assert_loads(pip_install(tmp_path, package("*.whl")), tmp_path)


@pytest.mark.timeout(3600)
def test_git_url(tmp_path):
    """It builds what is committed, from nothing."""
    assert_loads(pip_install(tmp_path, f"git+file://{ROOT}"), tmp_path)
