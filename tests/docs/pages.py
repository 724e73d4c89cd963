"""The manual's pages, as the blocks, commands and links that they hold."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}

NEEDS = ("a robot", "a GPU", "a server", "a cluster", "a download", "recordings", "root")
_MARK = re.compile(rf"#.*\bneeds? ({'|'.join(NEEDS)})\b")
_PLACEHOLDER = re.compile(r"^[A-Z]+($|[/:])|\.\.\.")
_INLINE = re.compile(r"(lilo|make|pip|pytest|python) ")


@dataclass(frozen=True)
class Command:
    line: str
    marked: bool = False
    inline: bool = False

    @property
    def words(self):
        return shlex.split(self.line, comments=True)

    @property
    def is_form(self):
        """It has a placeholder, such as TASK, or only names a command in a sentence."""
        only_named = self.inline and self.words[0] == "lilo" and len(self.words) == 2
        return only_named or any(map(_PLACEHOLDER.search, self.words))


@dataclass(frozen=True)
class Snippet:
    language: str
    text: str

    @property
    def marked(self):
        return bool(_MARK.search(self.text))

    @property
    def file(self):
        """The name in a first line such as `# my-task.yaml`."""
        return (name := re.match(r"# (\S+\.\w+)\n", self.text)) and name[1]


def tokens(path):
    for token in MarkdownIt("commonmark").enable("table").parse(path.read_text()):
        yield token
        yield from token.children or ()


def spans(path):
    return [token.content for token in tokens(path) if token.type == "code_inline"]


def links(path):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(path))
    return [target for target in targets if target and "://" not in target]


def anchors(path):
    """As GitHub makes them."""
    parsed = list(tokens(path))
    headings = (parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def items(path):
    """A page's commands and snippets, in order. A block with no language is the shell's."""
    for token in tokens(path):
        if token.type == "code_inline" and _INLINE.match(token.content):
            yield Command(token.content, inline=True)
        elif token.type in ("fence", "code_block"):
            yield from _commands(token.content) if token.info in ("", "sh") else [Snippet(token.info, token.content)]


def _commands(block):
    """A mark on a line of its own covers the rest of its block."""
    rest_marked = False
    for line in re.sub(r"\s*\\\n\s*", " ", block).splitlines():
        command = Command(line.strip(), rest_marked or bool(_MARK.search(line)))
        if command.words:
            yield command
        else:
            rest_marked = command.marked
