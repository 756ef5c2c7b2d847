"""A browser-use agent in the attempt's browser."""

import os
import sys

from browser_use import Agent, Browser, ChatOpenAI

# It would otherwise resize the page, and so play another task than the other contestants.
browser = Browser(
    cdp_url=os.environ["STEPSCOPE_CDP_URL"], headless=False, no_viewport=True, enable_default_extensions=False
)
agent = Agent(
    task=os.environ["STEPSCOPE_PROMPT"],
    llm=ChatOpenAI(model=os.environ["STEPSCOPE_MODEL"]),
    browser=browser,
    use_judge=False,
    # Its own time-outs would run out during a hold. The task's limits apply instead.
    llm_timeout=86_400,
    step_timeout=86_400,
)
history = agent.run_sync()
print(history.final_result())
sys.exit(0 if history.is_successful() else 1)
