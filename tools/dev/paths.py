"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
DIST = ROOT / "dist"

# Resolved, so that checkouts that link .deps to one folder spell it alike and share compiled objects.
DEPS = Path(os.environ.get("OARLOCK_DEPS") or ROOT / ".deps").resolve()
ENV = DEPS / "env"
PYTHON = ENV / "bin" / "python"
REQUIREMENTS = ROOT / "tools" / "dev" / "requirements"
