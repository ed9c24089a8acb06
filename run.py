"""Run a command in the project's own environment, which is set up on first use.

python run.py polytame fit examples/thermistor.csv
python run.py pytest
python run.py benchmarks
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {"polytame": "", "benchmarks": "[test,benchmark]"}


def install(extras: str) -> None:
    wanted = (ROOT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed{extras}.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing polytame{extras} into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed*")):
        venv.create(ENVIRONMENT, with_pip=True)
    if status := subprocess.call([PYTHON, "-m", "pip", "install", "-qq", "-e", f"{ROOT}{extras}"]):
        sys.exit(status)
    stamp.write_bytes(wanted)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("polytame needs Python 3.11 or later.")
    command, *arguments = sys.argv[1:]
    install(EXTRAS.get(command, "[test]"))
    program = [ROOT / command] if command == "benchmarks" else ["-m", command]
    return subprocess.call([PYTHON, *program, *arguments])


if __name__ == "__main__":
    sys.exit(main())
