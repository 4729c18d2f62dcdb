"""The `partload` command of the wheel."""

import os
import sys

from partload.program import find_program


def main() -> None:
    program = find_program()
    os.environ.setdefault("PARTLOAD_PYTHON", sys.executable)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
