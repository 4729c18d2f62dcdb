"""The pages and completions that are made from the table of commands, and the manual's examples."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import BINARY, ROOT, require


@pytest.fixture
def shell_env(program):
    """An environment in which `partload` is the program under test."""
    (program.folder / ".bin").mkdir()
    (program.folder / ".bin/partload").symlink_to(BINARY)
    return program.env | {"PATH": f"{program.folder}/.bin:{os.environ['PATH']}"}


def test_reference_is_current(program):
    page = (ROOT / "docs/reference.md").read_text()
    assert program.run("manual", "markdown").stdout == page, "run `make reference`"


def test_man_page_has_every_flag(program):
    require(shutil.which("groff"), "groff")
    source = program.run("manual", "man").stdout
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0"]
    page = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", program.run("load", "--help").stdout, re.M)
    assert len(flags) > 30 and not [flag for flag in flags if flag not in page.stdout]


def complete_in_fish(script, line, **options):
    command = ["fish", "--no-config", "-c", f"source {script}; complete -C '{line}'"]
    return subprocess.check_output(command, text=True, **options).split("\t")[0].strip()


def complete_on_a_terminal(command, setup, line, **options):
    """Types `line` and a tab, and returns the last word of what the shell made of them."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    with subprocess.Popen(command, **streams, **options) as shell:
        seen = b""

        def read_until(pattern):
            nonlocal seen
            while not (found := re.search(pattern, seen)):
                assert select.select([ours], [], [], 60)[0], seen
                seen += os.read(ours, 4096)
            return found

        try:
            os.write(ours, f"{setup}; PS1=$((6 * 7))'> '\n".encode())
            read_until(b"42> ")
            os.write(ours, f"{line}\t\x01printf '<%s>' \n".encode())
            words = read_until(rb"<partload>((<[^<>\s]+>)+)[^<]")[1].decode()
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    return words.rpartition("<")[2].rstrip(">")


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions(partload, db, shell_env, tmp_path, shell):
    require(shutil.which(shell), shell)
    (tmp_path / "events.csv").write_text("id\n1\n")
    job = partload.load(db.create("t", "id Int8"), "events.csv").summary["job"]
    script = tmp_path / "_partload"
    script.write_text(partload.run("completions", shell).stdout)
    options = {"cwd": tmp_path, "env": shell_env | {"HOME": str(tmp_path), "TERM": "vt100"}}
    zsh_setup = f"bindkey -e; fpath=({tmp_path} $fpath); autoload compinit; compinit -u"
    for line, expected in {
        "partload sand": "sandbox",
        "partload sandbox do": "down",
        "partload load --copy-m": "--copy-method",
        "partload load --copy-method rs": "rsync",
        "partload load --format Parq": "Parquet",
        "partload load db.t ev": "events.csv",
        f"partload verify {job[:3]}": job,
    }.items():
        if shell == "fish":
            word = complete_in_fish(script, line, **options)
        elif shell == "zsh":
            word = complete_on_a_terminal(["zsh", "-f"], zsh_setup, line, **options)
        else:
            word = complete_on_a_terminal(["bash", "--norc"], f". {script}", line, **options)
        assert word.rstrip("=") == expected


def test_the_sandbox_example(program, shell_env):
    """It runs as written, but on a port of its own."""
    page = (ROOT / "docs/cluster.md").read_text()
    script = re.search(r"```sh\n(partload sandbox up\n.*?)```", page, re.S)[1]
    try:
        host = program.run("sandbox", "up", "--port=0", "--json").summary["host"]
        env = shell_env | {"CLICKHOUSE_HOST": host}
        assert "2\t1\tone\n1\t2\ttwo\n" in subprocess.check_output(
            ["sh", "-ec", script], env=env, text=True
        )
    finally:
        program.run("sandbox", "down")


def test_demo(program):
    env = program.env | {"PARTLOAD_BIN": str(BINARY), "DEMO_ROWS": "1000"}
    output = subprocess.check_output([ROOT / "scripts/demo"], env=env, text=True)
    assert sum(int(count) for count in re.findall(r"│ +\d │ +(\d+) │", output)) == 1000
    program.assert_clean()
