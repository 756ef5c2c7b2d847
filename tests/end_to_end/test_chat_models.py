"""Whole runs of chat models, on servers that behave as each vendor's does."""

import json
import time

from support import calc
from support.chatting import SAYS, thinks, with_logprobs
from support.model_server import (
    ModelServer,
    anthropic_message,
    error,
    in_turn,
    openai_chat,
    openai_response,
    streamed,
)
from support.project import until
from support.streams import stream_of

APIS = {"/v1/chat/completions": "openai", "/v1/responses": "openai-responses", "/v1/messages": "anthropic"}


def chat_model(server, api, **keys):
    url = server.url + ("" if api == "anthropic" else "/v1")
    return {"api": api, "model": "scripted", "base_url": url, **keys}


def topics(project, texts):
    project.write("items.csv", "text,label\n" + "".join(f"{t},{'ab'[n % 2]}\n" for n, t in enumerate(texts)))
    return {"id": "t", "kind": "classify", "items": "items.csv", "question": "Which?", "options": ["a", "b"]}


def right(request):
    """For items whose text begins with their label."""
    return json.loads(request.json["messages"][-1]["content"])["state"]["text"][0]


def notices(project):
    rows = project.sql("SELECT data FROM events WHERE type = 'noticed' ORDER BY rowid")
    return [notice["text"] for (data,) in rows if (notice := json.loads(data)).get("changes_results")]


def test_a_current_gpt_model_codes_with_its_reasoning_on(project):
    turns = in_turn(openai_response(thinking="Add it.", bash=calc.RIGHT), openai_response("Done."))
    with ModelServer(turns) as server:
        models = {"gpt": {"api": "openai", "model": "gpt-6-luna", "seed": 1}}
        project.suite(models=models, tasks=[calc.task(project)])
        project.run(OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY="sk-dummy-0123456789")
    assert project.endings() == {"half": ("passed", "done")}
    assert [(r.path, "reasoning" in r.json) for r in server.requests] == [("/v1/responses", False)] * 2
    assert notices(project) == ["gpt: seed is left out, since the Responses API has none"]


def test_a_full_context_is_graded_alike_for_every_vendor_and_a_dropped_start_is_invalid(project):
    def counted(tokens, **keys):
        return openai_chat(**keys, usage={"prompt_tokens": tokens, "completion_tokens": 10})

    too_long = error(400, "Your input exceeds the context window", code="context_length_exceeded")
    window = anthropic_message("I", stop_reason="model_context_window_exceeded")
    plays = {
        "gpt": ("openai", openai_chat(bash=calc.RIGHT), too_long),
        "responses": ("openai-responses", openai_response(bash=calc.RIGHT), too_long),
        "claude": ("anthropic", anthropic_message(bash=calc.RIGHT), window),
        "wrong": ("anthropic", anthropic_message(bash=calc.WRONG), error(400, "prompt is too long")),
        "ollama": (
            "openai",
            counted(1000, bash="seq 1000"),
            counted(4000, bash="seq 1000"),
            counted(4000, text="What can I do for you?"),
        ),
    }
    scripts = {name: in_turn(*replies) for name, (_, *replies) in plays.items()}
    with ModelServer(lambda request: scripts[request.json["model"]](request)) as server:
        models = {name: chat_model(server, api, model=name) for name, (api, *_) in plays.items()}
        project.suite(models=models, tasks=[calc.task(project)])
        project.run()
    assert project.endings("model") == {
        **dict.fromkeys(["gpt", "responses", "claude"], ("passed", "context_full")),
        "wrong": ("failed", "context_full"),
        "ollama": ("invalid", "context_dropped"),
    }


def test_a_fork_sends_the_stored_reasoning_back_to_its_own_model_only(project):
    def script(request):
        api, turn = APIS[request.path], request.body.count(b"echo turn")
        return thinks(api, f"Thought {turn}.", bash="echo turn") if turn < 2 else SAYS[api]("Done.")

    def fork(origin, step, *flags):
        """The first request of the fork, and its attempt."""
        before = len(server.requests)
        project.stepscope("fork", origin, "--step", step, *flags)
        return server.requests[before].body, project.sql("SELECT id FROM attempts ORDER BY rowid")[-1][0]

    with ModelServer(script) as server:
        task = {"id": "t", "kind": "coding", "repo": calc.task(project)["repo"], "request": "Look."}
        project.suite(models={api: chat_model(server, api) for api in SAYS}, tasks=[task])
        project.run()
        sent = {api: [r.body for r in server.requests if APIS[r.path] == api] for api in SAYS}
        for api, origin in project.sql("SELECT model, id FROM attempts"):
            request, forked = fork(origin, 2)
            assert b"Thought 0." in request and request == sent[api][1]
        assert fork(forked, 2)[0] == sent[api][1]
        assert b"Thought" not in fork(origin, 2, "--model", next(other for other in SAYS if other != api))[0]


def test_text_is_stored_while_its_reply_is_still_coming(project):
    def shown():
        return project.sql("SELECT json_extract(data, '$.text') FROM events WHERE type = 'streamed'")

    def slowly(pieces):
        yield from pieces[:2]
        time.sleep(0.6)  # a quick reply is not stored in parts
        yield pieces[2]
        seen.extend(until(shown))
        yield from pieces[3:]

    seen = []
    with ModelServer(lambda _: streamed(slowly(stream_of(openai_chat("All is\nwell here.\n"))))) as server:
        project.suite(models={"coder": chat_model(server, "openai")}, tasks=[calc.task(project)])
        project.run()
    assert seen == [("All is\nwell here.\n",)]
    assert project.sql("SELECT text FROM steps") == [("All is\nwell here.\n",)]


def test_each_change_to_a_request_is_on_record_once_and_a_cut_reply_costs_one_item(project):
    def script(request):
        if request.json["top_logprobs"] > 5:
            return error(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
        if "response_format" in request.json:
            return error(400, "response_format is not supported")
        if b"a cut" in request.body:
            return openai_chat('{"la', finish_reason="length")
        return with_logprobs('{"label":"', {right(request): 0.9}, '"}')

    with ModelServer(script) as server:
        task = topics(project, ["a cut", *(f"{'ab'[n % 2]} {n}" for n in range(1, 10))])
        project.suite(models={"gpt": chat_model(server, "openai")}, tasks=[task])
        project.run()
    assert project.sql("SELECT score FROM attempts") == [(90,)]
    assert [text.partition(", since")[0] for text in notices(project)] == [
        "gpt: top_logprobs is set to 5",
        "gpt: response_format is left out",
    ]
    assert project.report()["calibrations"][0]["with_probabilities"] == 9


def test_no_answer_to_a_text_that_the_server_cut_is_kept_by_resume(project):
    def script(request):
        tokens = len(request.body) // 4
        label = right(request) if tokens <= context else "a"
        return openai_chat(json.dumps({"label": label}), usage={"prompt_tokens": min(tokens, context)})

    with ModelServer(script) as server:
        task = topics(project, [f"{'ab'[n % 2]}{' and' * 500 * n}" for n in range(8)])
        project.suite(models={"ollama": chat_model(server, "openai", concurrency=1)}, tasks=[task])
        context = 1024
        project.run()
        context = 8192
        project.stepscope("resume")
    assert project.sql("SELECT reason, score FROM attempts ORDER BY rowid") == [
        ("context_dropped", None),
        ("done", 100),
    ]
