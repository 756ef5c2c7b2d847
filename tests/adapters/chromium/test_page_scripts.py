"""The linker of the page scripts, and the check that `make lint` makes of them."""

from graphlib import CycleError

import pytest

from check_page_scripts import problems
from stepscope_adapters.chromium import page_scripts

MODULES = {
    **dict.fromkeys(page_scripts.ENTRIES, 'document.title = "instrumented";\n'),
    "reader.js": 'import { double } from "./maths.js";\n\nconst factor = 21;\n'
    "export const n = double(factor);\n",
    "maths.js": "const factor = 2;\nexport function double(n) {\n  return n * factor;\n}\n",
}


def written(folder, changes):
    for name, source in (MODULES | changes).items():
        (folder / name).write_text(source)
    return folder


@pytest.mark.asyncio(loop_scope="module")
async def test_each_module_has_its_own_scope_and_leaves_no_global(visit, tmp_path):
    async with visit("<p>Hello") as page:
        assert await page.tab.evaluate(page_scripts.link(written(tmp_path, {}) / "reader.js")) == {"n": 42}
        names = "[typeof double, typeof $modules, typeof wrap, typeof stepscope]"
        assert await page.tab.evaluate(names) == ["undefined"] * 4


@pytest.mark.asyncio(loop_scope="module")
async def test_both_scripts_work_under_a_strict_content_security_policy(visit):
    policy = "default-src 'none'; script-src 'nonce-a'; require-trusted-types-for 'script'"
    html = f"""<meta http-equiv=Content-Security-Policy content="{policy}"><div id=d>Open</div>
        <script nonce=a>d.addEventListener("click", () => setTimeout(() => d.after("Opened"), 200))</script>
        <script>d.after("The policy is not in force")</script>"""
    async with visit(html) as page:
        # Only the instrumentation knows of the listener and the timer.
        assert (await page.click("Open")).text == "Open\nOpened"


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("export let double = 1;\n", SyntaxError),
        ("export default 1;\n", SyntaxError),
        ('import * as all from "./instrumentation.js";\n', SyntaxError),
        ('import { n } from "./reader.js";\n', CycleError),
    ],
)
def test_what_would_behave_unlike_a_module_is_refused(tmp_path, source, error):
    with pytest.raises(error):
        page_scripts.link(written(tmp_path, {"maths.js": source}) / "reader.js")


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"maths.js": "export const double = (n) => n * factor;\n"}, "Cannot find name 'factor'"),
        ({"maths.js": "export const triple = (n) => n * 3;\n"}, "has no exported member 'double'"),
        ({"maths.js": "export const double = (n) => Math.rund(n * 2);\n"}, "Property 'rund' does not exist"),
        ({"maths.js": "const unused = 1;\nexport const double = (n) => n * 2;\n"}, "no-unused-vars"),
        ({"spare.js": "export const spare = 1;\n"}, "spare.js: no module imports it"),
    ],
)
def test_the_check_finds(tmp_path, changes, said):
    [problem] = problems(written(tmp_path, changes))
    assert said in problem
