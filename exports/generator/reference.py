"""The reference page of a library: its headers' declarations, with their comments as prose."""

import re
import textwrap
from itertools import groupby

from exports.generator.headers import NOTICE, without_directives


def page(library: str, headers: dict[str, str]) -> str:
    """`headers` has the text of each, by the name under which it is included."""

    def place(name: str) -> tuple[bool, bool]:
        """First the header that only includes the others, and last the legacy calls."""
        return bool(_groups(headers[name])), headers[name].startswith("// Legacy")

    names = sorted(headers, key=place)
    links = ", ".join(f"[{name}](#{re.sub(r'[/.]', '', name)})" for name in names)
    parts = [f"<!-- {NOTICE} -->\n# Reference for `{library}`", f"Every function is `__cdecl` on Windows.\n\n{links}"]
    for name in names:
        parts += [f"## {name}", _prose(_split(headers[name])[0])]
        for comment, code in _groups(headers[name]):
            parts += [f"### `{_first_name(code)}`", f"```c\n{_plain(code)}\n```", _prose(comment)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _split(text: str) -> tuple[str, str]:
    """The comment that `text` begins with, and the rest."""
    comment = re.match(r"(?://.*\n)*", text)
    assert comment
    return comment[0], text[comment.end() :].strip()


def _groups(header: str) -> list[tuple[str, str]]:
    """Each run of declarations, and the comment above it. A blank line or the next comment ends a run."""
    text = without_directives(_split(header)[1], keep=r"#define PADDLE_\w+ ")
    groups = re.findall(r"^((?://.*\n)*)((?:(?!//).+\n(?:\n(?= ))?)+)", text + "\n", re.MULTILINE)
    return [(comment, code.rstrip()) for comment, code in groups]


def _first_name(code: str) -> str:
    name = re.search(r"\b(?:paddle|PD|PADDLE)_\w+(?=[(;)]| [\"{])", re.sub(r"//.*", "", code))
    if not name:
        raise ValueError(f"the reference cannot name this part of a public header: {code}")
    return name[0]


def _plain(code: str) -> str:
    """Without the macros, and with each function's lines filled again."""

    def fill(match: re.Match[str]) -> str:
        words = " ".join(match[1].split()).replace("PD_CALL ", "")
        # Lines break only between parameters.
        lines = textwrap.wrap(re.sub(r"(?<!,) ", "\0", words), 110, subsequent_indent="    ", break_long_words=False)
        return "\n".join(lines).replace("\0", " ")

    return re.sub(r"PD_API ([^;]*;)", fill, code).replace("(PD_CALL*", " (*")


def _prose(comment: str) -> str:
    """Lines that are indented are laid out by hand, and stay as they are."""
    lines, parts = [line[3:] for line in comment.splitlines()], []
    for is_laid_out, run in groupby(lines, lambda line: line.startswith(" ")):
        text = textwrap.dedent("\n".join(run)).strip("\n")
        escaped = re.sub(r"(`[^`]*`)|([*<]|\b_)", lambda match: match[1] or f"\\{match[2]}", text)
        parts.append(f"```text\n{text}\n```" if is_laid_out else escaped)
    return "\n\n".join(filter(None, parts))
