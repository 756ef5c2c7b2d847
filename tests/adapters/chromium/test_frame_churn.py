"""Frames that keep being replaced are not waited for, and the others are."""

import pytest

from stepscope_adapters.chromium.frame_churn import FrameChurn
from stepscope_adapters.chromium.page_waits import MANY_FRAMES

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_only_a_frame_that_is_replaced_again_and_again_counts():
    churn = FrameChurn()
    for number in range(3):
        churn.begin_action()
        churn.ended(f"page {number - 1}")
        churn.began(f"page {number}", "http://site/page")
    for number in range(3):
        churn.ended(f"advert {number - 1}")
        churn.began(f"advert {number}", "")
        churn.began(f"advert {number}", f"http://site/advert?{number}")
    assert churn.steady({"page 2", "advert 2"}) == {"page 2"}


async def test_among_many_frames_one_that_the_action_sets_to_work_is_waited_for(visit, web):
    web.add("/data", "Arrived", delay=0.3)
    web.add("/advert", "<p>Buy", delay=5)
    web.add(
        "/busy",
        "<body><script>load = async () => document.body.append(await (await fetch('/data')).text())</script>",
    )
    async with visit(f"""<button onclick=frames[0].load()>Load</button><iframe src=/busy></iframe>
        {"<iframe width=9 height=9></iframe>" * MANY_FRAMES}<p id=slot><iframe id=empty></iframe></p>
        <script>empty.contentDocument.open()
        setInterval(() => slot.innerHTML = '<iframe src=/advert></iframe>', 200)</script>""") as v:
        assert "Arrived" in (await v.click("Load")).text
