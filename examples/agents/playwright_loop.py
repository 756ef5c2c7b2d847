"""An agent with no framework: it shows the model the page, and does what the model says."""

import json
import os

from openai import OpenAI
from playwright.sync_api import sync_playwright

RULES = """You drive a browser. Answer with one JSON object:
{"action": "click", "role": ROLE, "name": NAME},
{"action": "fill", "role": ROLE, "name": NAME, "text": TEXT} or
{"action": "done", "text": ANSWER}"""

client, model = OpenAI(), os.environ["STEPSCOPE_MODEL"]
messages = [{"role": "system", "content": f"{RULES}\n\nYour goal: {os.environ['STEPSCOPE_PROMPT']}"}]

with sync_playwright() as playwright:
    page = playwright.chromium.connect_over_cdp(os.environ["STEPSCOPE_CDP_URL"]).contexts[0].pages[0]
    while True:
        page.wait_for_load_state()
        messages.append({"role": "user", "content": page.locator("body").aria_snapshot()})
        reply = client.chat.completions.create(
            model=model, messages=messages, response_format={"type": "json_object"}
        )
        messages.append({"role": "assistant", "content": reply.choices[0].message.content})
        move = json.loads(messages[-1]["content"])
        if move["action"] == "done":
            print(move["text"])
            break
        element = page.get_by_role(move["role"], name=move["name"], exact=True).first
        if move["action"] == "fill":
            element.fill(move["text"])
        else:
            element.click()
