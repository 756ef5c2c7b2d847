"""browser-use's own observe and act, without its agent's prompt. It runs in browser-use's environment."""

import asyncio
import sys

import httpx
from browser_use import Browser, Tools


async def walk(cdp_url, guide):
    browser = Browser(cdp_url=cdp_url, headless=False, no_viewport=True, enable_default_extensions=False)
    await browser.start()
    tools = Tools()
    async with httpx.AsyncClient() as client:
        while True:
            seen = (await browser.get_browser_state_summary(include_screenshot=False)).dom_state
            link = (await client.post(guide, json={"page": seen.llm_representation()})).json()["click"]
            if link is None:
                break
            index = next(
                index
                for index, node in seen.selector_map.items()
                if node.tag_name == "a" and node.get_all_children_text().strip() == link
            )
            assert not (await tools.click(index=index, browser_session=browser)).error
    await browser.stop()


asyncio.run(walk(*sys.argv[1:]))
