"""Settings for tests that run inside pytest's process, kept away from the developer's own data."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("OMAWEB_")]:
    del os.environ[name]
os.environ["OMAWEB_DATA_DIR"] = tempfile.mkdtemp(prefix="omaweb-test-")
atexit.register(shutil.rmtree, os.environ["OMAWEB_DATA_DIR"], ignore_errors=True)

from omaweb.settings import *  # noqa: E402, F403
from omaweb.settings import DATA_DIR, DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
