"""The README and the docs, parsed."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file(self):
        """A block that begins with a file's name, as a comment, is that file's content."""
        named = re.match(r"# ([\w/]+\.\w+)\n", self.text)
        return named and named[1]

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.relative_to(CHECKOUT).as_posix()
        self.text = path.read_text(encoding="utf-8")
        tokens = MarkdownIt().enable("table").parse(self.text)
        inline = [child for token in tokens for child in token.children or ()]
        self.blocks = [
            Block(each.info, each.content) for each in tokens if each.type in ("fence", "code_block")
        ]
        self.spans = [each.content for each in inline if each.type == "code_inline"]
        self.links = [link for each in inline if (link := each.attrGet("href") or each.attrGet("src"))]
        headings = (tokens[at + 1].content for at, each in enumerate(tokens) if each.type == "heading_open")
        self.anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]

    @property
    def commands(self):
        return [command for block in self.blocks for command in block.commands]


PAGES = {path: Page(path) for path in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md")))}
