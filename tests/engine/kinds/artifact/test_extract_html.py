from textwrap import indent

import pytest

from stepscope.kinds.artifact.extract_html import html_in

PAGE = '<!DOCTYPE html>\n<html lang="en">\n<body>\n<script>\n  let final = 1;\n</script>\n</body>\n</html>'
DRAFT = PAGE.replace("final", "draft_that_is_longer")

REPLIES = {
    "bare": f"{PAGE}\n",
    "bare in prose": f"Sure! Here it is: {PAGE}\n\nOpen it in a browser -> enjoy.",
    "fenced": f"It starts with `<!DOCTYPE html>`:\n\n```html\n{PAGE}\n```\n\nIt ends at `</html>`.",
    "no language": f"```\n{PAGE}\n```",
    "tildes": f"~~~HTML title=index.html\n{PAGE}\n~~~",
    "fence in mid-line": f"Here: ```html\n{PAGE}```\nDone.",
    "fence left open": f"```html\n{PAGE}\n\nDone.",
    "in a list": f"1. Save this:\n\n{indent(f'```html{chr(10)}{PAGE}{chr(10)}```', '   ')}\n2. Open it.",
    "among other blocks": f"```sh\nls\n```\n```html\n{PAGE}\n```\n```html\n<b>More</b>\n```\n```js\nx\n```",
    "corrected": f"```html\n{DRAFT}\n```\nThat has a bug. Fixed:\n```html\n{PAGE}\n```",
    "corrected bare": f"{DRAFT}\nFixed: {PAGE}",
    "before a skeleton": f"```html\n{PAGE}\n```\nIts shape:\n```html\n<html>…</html>\n```",
    "after thought": f"<think>\n```html\n{DRAFT}\n```\n</think>\n{PAGE}",
    "after half a thought": f"Let me try.\n```html\n{DRAFT}\n```\n</think>\n\n{PAGE}",
}


@pytest.mark.parametrize("shape", REPLIES)
def test_the_file_is_found(shape):
    assert html_in(REPLIES[shape]) == PAGE


@pytest.mark.parametrize(
    "page",
    [
        PAGE.replace("1;", "`\n```\n`;"),
        PAGE.replace("1;", "'<html><think></think></html>';"),
        PAGE.replace("\n", "\r\n"),
        PAGE + "\n<script>start()</script>",
        "<!doctype html>\n<canvas></canvas>\n<script>go()</script>",
        "<canvas></canvas>\n<script>go()</script>",
    ],
)
@pytest.mark.parametrize("shape", ["{}", "Here:\n```html\n{}\n```\nDone.", "Here:\n{}\nDone."])
def test_odd_files_are_kept_whole(shape, page):
    assert html_in(shape.format(page)) == page


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot, as 1 < 2.",
        "Use `<html>`.",
        "```js\nlet a\n```",
        f"<think>{PAGE}</think>No.",
        f"<think>{PAGE}",
    ],
)
def test_a_reply_may_hold_no_file(reply):
    assert html_in(reply) is None
