"""Programs that tests need. A missing one skips the test, or fails it in CI."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).resolve().parents[2]
NPM_CACHE = ROOT / ".pytest_cache" / "npm"


def missing(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def find(program):
    # Debian keeps PostgreSQL's server programs off the PATH.
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    return shutil.which(program, path=os.pathsep.join(folders))


def need(program):
    return find(program) or missing(f"{program} is not installed")


def npm_package(name, version):
    """The folder of an npm package, which is installed on first use."""
    need("node")
    prefix = NPM_CACHE / f"{name.replace('/', '+')}@{version}"
    prefix.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix / "lock"):
        if not (prefix / "package-lock.json").exists():
            command = [need("npm"), "install", "--ignore-scripts", "--prefix", prefix, f"{name}@{version}"]
            result = subprocess.run(command, capture_output=True, text=True, timeout=200)
            if result.returncode:
                missing(f"npm could not install {name}@{version}: {result.stderr[-300:]}")
    return prefix / "node_modules" / name
