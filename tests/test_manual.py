"""The pages and completions that are made from the table of commands, and the demo."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from harness import BINARY, ROOT, require
from harness.manual import Shell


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
def test_completions(partload, db, tmp_path, shell):
    require(shutil.which(shell), shell)
    (tmp_path / "events.csv").write_text("id\n1\n")
    job = partload.load(db.create("t", "id Int8"), "events.csv").summary["job"]
    script = tmp_path / "_partload"
    script.write_text(partload.run("completions", shell).stdout)
    options = {"cwd": tmp_path, "env": Shell(partload).env | {"TERM": "vt100"}}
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


@pytest.mark.parametrize(
    "words",
    [["local", "-q", "SELECT 'é'"], ["manual", "man"], ["completions", "zsh"], ["--version"]],
)
def test_json_holds_what_a_command_prints(program, words):
    (summary,) = program.run(*words, "--json").events
    assert (summary["type"], summary["status"], summary["exit_code"]) == ("summary", "done", 0)
    assert summary["output"] == program.run(*words).stdout != ""


def test_every_command_fails_in_json(program):
    commands = re.findall(r"^## partload (\w+)", program.run("manual", "markdown").stdout, re.M)
    assert len(commands) > 10
    for command in commands:
        result = program.run(command, "--json", "--no-such-flag", code=None)
        assert result.summary["exit_code"] == result.code != 0, command


def test_demo(program):
    env = program.env | {"PARTLOAD_BIN": str(BINARY), "DEMO_ROWS": "1000"}
    output = subprocess.check_output([ROOT / "scripts/demo"], env=env, text=True)
    assert sum(int(count) for count in re.findall(r"│ +\d │ +(\d+) │", output)) == 1000
    program.assert_clean()
