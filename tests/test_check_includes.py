"""scripts/check_includes.py, on small trees."""

import subprocess
import sys

import pytest
from harness import ROOT

CMAKE = "partload_folder(a USES fmt)\npartload_folder(b USES a)\npartload_folder(c HOT\n USES b)\n"


@pytest.mark.parametrize(
    ("includes", "problem"),
    [
        ({"c/x.cc": "a/x.h", "a/x.cc": "a/x.h"}, ""),
        ({"a/x.cc": "b/x.h"}, "a/x.cc includes b/x.h, but a does not use b"),
        ({"a/x.cc": "a/y.h", "a/y.cc": "a/x.h"}, "a cycle of includes: a/x -> a/y -> a/x"),
        ({"d/x.cc": "a/x.h"}, "CMakeLists.txt has no folder d"),
    ],
)
def test_verdict(tmp_path, includes, problem):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE)
    for name, header in includes.items():
        for file, text in ((name, f'#include "{header}"\n'), (header, "")):
            (tmp_path / "src" / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "src" / file).write_text(text)
    words = [sys.executable, ROOT / "scripts/check_includes.py", tmp_path]
    result = subprocess.run(words, capture_output=True, text=True, check=False)
    assert result.returncode == (1 if problem else 0)
    assert problem in result.stderr
