"""An agent that goes on with a conversation of 100 KB, and prints how long each call took, in ms.

    python talker.py CALLS whole|stream

It uses the standard library alone, so that little of the time is its own. Of a stream, the time is to the
first token.
"""

import http.client
import json
import os
import sys
import time
from urllib.parse import urlsplit

LINE = '    if total > {}:  # "Only what is new" is stored, not the rest → a small store.\n'


def talk(calls, streams):
    address = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(address.netloc)
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "content-type": "application/json"}
    own = os.urandom(8).hex()  # Agents that said the same would share their blobs in the store.
    messages = [
        {"role": "assistant" if n % 2 else "user", "content": own + LINE.format(n) * 11} for n in range(101)
    ]
    for n in range(calls):
        asked = {"model": "scripted", "messages": messages} | ({"stream": True} if streams else {})
        body, began = json.dumps(asked).encode(), time.perf_counter()
        connection.request("POST", f"{address.path}/chat/completions", body, headers)
        response = connection.getresponse()
        assert response.status == 200 and len(body) > 100_000, response.read()
        reply = next(line for line in response if b"First" in line) if streams else response.read()
        yield (time.perf_counter() - began) * 1000
        assert b"last" in reply + response.read()
        messages += [
            {"role": "assistant", "content": "First, last"},
            {"role": "user", "content": f"{own} {n}"},
        ]


if __name__ == "__main__":
    print(json.dumps({"ms": [round(ms, 3) for ms in talk(int(sys.argv[1]), sys.argv[2] == "stream")]}))
