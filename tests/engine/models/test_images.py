"""A picture in a request is estimated by what it will be billed as."""

import base64

from stepscope.models.cost import usual_usage
from stepscope.suite.models import ModelConfig


def test_an_outside_agents_picture_is_not_estimated_as_text():
    def tokens(content):
        return usual_usage(ModelConfig(api="openai"), b'{"url": "' + base64.b64encode(content) + b'"}').input

    assert tokens(b"\x89PNG\r\n\x1a\n" + bytes(300_000)) < 1600
    assert tokens(bytes(300_000)) > 100_000
