"""Makes the wheel: the Python package, with the program and its libraries inside.

pip calls build_wheel() and build_sdist(). scripts/package runs this file on a tree that it has
already laid out.
"""

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

METADATA = """\
Metadata-Version: 2.1
Name: partload
Version: {version}
Summary: A bulk loader for ClickHouse that builds and attaches MergeTree parts
License: Apache-2.0
Requires-Python: >=3.10
Provides-Extra: dataframes
Requires-Dist: pyarrow>=16; extra == "dataframes"
Provides-Extra: spark
Requires-Dist: pyspark[sql]>=3.5; extra == "spark"
Description-Content-Type: text/markdown

"""


def version() -> str:
    found = re.search(r"project\(partload VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert found
    return found[1]


def pack(tree: Path, folder: Path) -> str:
    """Writes the wheel into `folder`, and returns its name."""
    # The tree has every library that the program needs but the C library.
    glibc = platform.libc_ver()[1].replace(".", "_")
    tag = f"py3-none-manylinux_{glibc}_{platform.machine()}"
    info = f"partload-{version()}.dist-info"
    sources = ROOT / "python/partload"
    files = {f"partload/{path.name}": path for path in sources.iterdir() if path.is_file()}
    files |= {f"partload/native/{p.relative_to(tree)}": p for p in tree.rglob("*") if p.is_file()}
    files |= {f"{info}/{name}": ROOT / name for name in ("LICENSE", "NOTICE")}
    for page in ("man/man1/partload.1.gz", "bash-completion/completions/partload"):
        files[f"partload-{version()}.data/data/share/{page}"] = tree / "share" / page
    texts = {
        "METADATA": METADATA.format(version=version()) + (ROOT / "README.md").read_text(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: partload\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\npartload = partload.__main__:main\n",
    }

    name = f"partload-{version()}-{tag}.whl"
    level = int(os.environ.get("PACKAGE_LEVEL", "6"))
    record = [f"{info}/RECORD,,"]
    with zipfile.ZipFile(folder / name, "w") as wheel:

        def add(path: str, data: bytes, mode: int = 0o100644) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = mode << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED, level)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record.append(f"{path},sha256={digest},{len(data)}")

        for path, source in sorted(files.items()):
            add(path, source.read_bytes(), source.stat().st_mode)
        for path, text in texts.items():
            add(f"{info}/{path}", text.encode())
        add(f"{info}/RECORD", "\n".join([*record, ""]).encode())
    return name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    subprocess.run(["make", "-C", ROOT], check=True)
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run([ROOT / "scripts/package-tree", tree, "--with-libraries"], check=True)
        return pack(Path(tree), Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"partload-{version()}"
    command = ["git", "-C", str(ROOT), "archive", f"--prefix={stem}/", "HEAD"]
    command.append(f"--add-virtual-file={stem}/PKG-INFO:{METADATA.format(version=version())}")
    subprocess.run([*command, "-o", Path(sdist_directory, f"{stem}.tar.gz").resolve()], check=True)
    return f"{stem}.tar.gz"


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
