"""Whatever the manual names exists: pages, headings, files, commands, flags, slash commands, tools and config keys."""

import argparse
import re
import shlex
from collections import Counter

import pytest

from getssh.cli.parser import build_parser
from getssh.config.schema import Config
from getssh.tui.slash.commands import COMMANDS
from providers.catalogue.settings import ProviderSettings
from tests.docs.manual import PAGES, ROOT, blocks, exchanges, is_excerpt, prose
from tools.hosts.inventory import HostSettings
from tools.mcp.settings import ServerSettings
from tools.policy.rules import Rule

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
PARSER = build_parser()
[SUBCOMMANDS] = [action.choices for action in PARSER._actions if isinstance(action, argparse._SubParsersAction)]


def spans(page):
    return [span.replace("\n", " ").replace("\\|", "|") for span in re.findall(r"`([^`]+)`", prose(page))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags(subcommand):
    return set(SUBCOMMANDS.get(subcommand, PARSER)._option_string_actions)


@each_page
def test_links_lead_somewhere(page):
    def is_broken(path, _, anchor):
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if is_broken(*link.partition("#"))] == []


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.relative_to(ROOT)}" not in prose(PAGES[0])] == []


@each_page
def test_files_of_the_project_exist(page):
    paths = [span for span in spans(page) if re.fullmatch(r"(tools|providers|getssh|tests|scripts)/[\w/.-]+", span)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_commands_take_the_flags_that_they_are_shown_with(page):
    lines = spans(page)
    for block in (it for it in blocks() if it.page == page):
        if block.language == "console":
            lines += [command for command, _ in exchanges(block.text)]
        elif block.language in ("sh", "crontab", "yaml"):
            lines += block.text.replace("\\\n", " ").splitlines()
    for line in lines:
        for rest in re.findall(r"(?:^|[|(*:] |\$\()getssh (.*)", line.strip()):
            words = shlex.split(re.sub(r"""'[^']*'|"[^"]*"|["']""", "QUOTED", rest), comments=True)
            words = words[: next((at for at, word in enumerate(words) if word in ("--", "|", "||", "&&")), None)]
            if words and words[0] != "COMMAND":
                assert words[0] in SUBCOMMANDS or words[0].startswith("-"), line
                assert {word for word in words if re.match(r"--?[a-zA-Z]", word)} <= flags(words[0]), line


@each_page
def test_slash_commands_exist(page):
    aliases, paths = {"exit", "clear", "resume"}, {"boot", "proc", "tmp", "props", "var", "etc", "srv", "command"}
    named = {match[1] for span in spans(page) if (match := re.match(r"/([a-z]+)( |$)", span))}
    assert named - aliases - paths <= set(COMMANDS)


def test_every_command_flag_and_slash_command_is_described():
    manual = " ".join(span for page in PAGES for span in spans(page))
    names = {f"/{name}" for name in COMMANDS} | {f"getssh {name}" for name in SUBCOMMANDS}
    names |= {flag for name in SUBCOMMANDS for flag in flags(name)} - {"-h"}
    assert [name for name in names if not re.search(rf"{name}\b", manual)] == []


@pytest.mark.parametrize(
    ("page", "models"),
    [("configuration.md", (Config, ProviderSettings, HostSettings, Rule)), ("mcp.md", (ServerSettings,))],
)
def test_the_tables_of_config_keys_are_whole_and_true(page, models):
    real = {field.alias or name for model in models for name, field in model.model_fields.items()}
    cells = re.findall(r"^\| (`.*?) \|", prose(page), re.MULTILINE)
    listed = {key for cell in cells for key in re.findall(r"`\[*([a-z_]+)", cell)}
    assert listed - real == set()
    assert [key for key in real if not re.search(rf"`\[*[a-z.]*{key}\b", prose(page))] == []


def test_every_sample_is_checked_by_a_test():
    tests = (path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))
    sources = "".join(source for source in tests if "from tests.docs.manual import" in source)
    samples = [it for it in blocks() if it.name or it.language in ("", "text", "console")]
    unchecked = [it for it in samples if not it.name or f'"{it.name}"' not in sources]
    assert [(it.page.name, it.text[:60]) for it in unchecked if it.page.name != "architecture.md"] == []
    assert [name for name, count in Counter(it.name for it in blocks()).items() if name and count > 1] == []


@pytest.mark.parametrize(
    ("sample", "matches"),
    [
        ("Run on web1    9.9s · 23:59:59\nok", True),
        ("title\n…\nok", True),
        ("title\nok", False),
        ("Run on web2 0.1s · 10:00:00", False),
        ("titl", False),
        ("itle", False),
        ("ok\n…\ntitle", False),
        ("", False),
    ],
)
def test_a_sample_may_differ_only_in_times_and_padding(sample, matches):
    assert is_excerpt(sample, " title\n Run on web1  0.1s · 10:00:00\n\n ok\n") == matches
