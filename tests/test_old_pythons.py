"""Faults of Python releases that getssh supports, but that the suite may not be running on."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_puts_a_possessive_quantifier_on_a_group():
    """Before 3.11.5, so on Debian 12, `(?:ab?c)*+` matches all of "a". `(?>(?:ab?c)*)` means the same, and works."""
    packages = (ROOT / name for name in ("getssh", "providers", "sessions", "tools"))
    sources = [path for package in packages for kind in ("*.py", "*.toml") for path in package.rglob(kind)]
    assert sources
    assert not [line for path in sources for line in path.read_text().splitlines() if POSSESSIVE_GROUP.search(line)]
