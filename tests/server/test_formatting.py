"""Which texts are shown as Markdown."""

from hypothesis import example, given
from hypothesis import strategies as st

from prefrank.server.voting.formatting import formatted, may_be_markdown

PIECES = ["word", " ", "\n", "\n\n", "    ", "*", "_", "`", "~", "-", "=", ":", ">", "1.", "#", "|", "&#42;"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("__so__")
@example("~~~\ncode")
@example("a | b\n- | -")
@example("*_so_*")
def test_a_text_that_is_not_parsed_would_have_been_shown_as_it_is(text):
    assert may_be_markdown(text) or formatted(text, is_an_answer=False) is None
