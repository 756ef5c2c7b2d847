"""A small classify suite as a dict, and a model in Python that gets it right."""

import stepscope

LABELS = ["red", "blue"]


def colours(project, **keys):
    rows = "".join(f"{LABELS[n % 2]} item {n},{LABELS[n % 2]}\n" for n in range(16))
    project.write("items.csv", f"text,label\n{rows}")
    task = {
        "id": "colours",
        "kind": "classify",
        "items": "items.csv",
        "question": "Which?",
        "options": LABELS,
    }
    return {"tasks": [task | keys]}


class FirstWord(stepscope.DecisionModel):
    async def choose(self, state, questions):
        return stepscope.Reply({"label": stepscope.Answer(state["text"].split()[0])}, cost_usd=0)
