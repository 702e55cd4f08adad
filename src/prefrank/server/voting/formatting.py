"""Markdown as HTML that runs nothing and loads nothing."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from prefrank.study.entry import is_web_address

_MAX_CHARACTERS = 50_000
"""A longer text is shown as it is, because parsing it would hold up the other judges."""
_SURE_SIGNS = {"fence", "table_open", "strong_open"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_address(url)


# Without images, a picture is a link to it. Without references, a list of sources stays in the text.
_PARSER = _Parser("js-default", {"html": False, "breaks": True}).disable(["image", "reference"])


def may_be_markdown(text: str) -> bool:
    """Say whether a text has the marks that any sure sign needs. Most essays have none, and need no parse."""
    return any(mark in text for mark in ("```", "~~~", "|", "**", "__", "#"))


@lru_cache(512)
def formatted(text: str, *, is_an_answer: bool) -> str | None:
    """Return the HTML of a model's answer, or of other text that is plainly Markdown. Else return None.

    An essay must not be taken for Markdown: its indented paragraphs would become code.
    """
    if len(text) > _MAX_CHARACTERS:
        return None
    blocks = _PARSER.parse(text)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    if not (is_an_answer or any(map(_is_a_sure_sign, tokens))):
        return None
    for block in blocks:
        if block.level == 0 and block.nesting == 1:
            block.attrSet("dir", "auto")
    for token in tokens:
        # The page's policy forbids the style with which a table's columns are aligned.
        token.attrs.pop("style", None)
        if token.type == "link_open":
            token.attrs |= {"target": "_blank", "rel": "noreferrer noopener"}
    return str(_PARSER.renderer.render(blocks, _PARSER.options, {}))


def _is_a_sure_sign(token: Token) -> bool:
    return token.type in _SURE_SIGNS or (token.type == "heading_open" and token.markup.startswith("#"))
