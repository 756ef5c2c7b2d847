"""This module makes forms on made-up sites, and goals that fill them in."""

from dataclasses import dataclass

from stepscope.data import Json
from train_local.plan import GoalPlan
from train_local.screens import Node, TextScreen
from train_local.wording import WORDING


@dataclass
class Form:
    screen: TextScreen
    fields: dict[Node, Json]
    """With each one's entry in the wording."""
    controls: list[list[Node]]
    """A field, a dropdown, a checkbox, or a group of radio buttons."""
    button: Node


def build(plan: GoalPlan, heading: str, form: Json) -> Form:
    site, rng = plan.site, plan.rng
    fields = {site.field(kind): WORDING["fields"][kind] for kind in rng.say(form["fields"]).split()}
    controls = [[field] for field in fields]
    for labels in rng.sample(list(WORDING["dropdowns"])[1:], rng.choice((0, 0, 1, 1, 2))):
        dropdown = site.dropdown(labels)
        radios = [Node("radio", entry, dropdown.label, checked=False) for entry in dropdown.options or []]
        controls.insert(
            rng.randint(len(controls) // 2, len(controls)), radios if rng.chance(0.25) else [dropdown]
        )
    for label in rng.sample(list(WORDING["boxes"]), rng.choice((0, 0, 1, 1, 2)) if fields else 3):
        controls.append([Node("checkbox", label, checked=rng.chance(0.2))])
    button = Node("button", rng.say(form["button"]), heading)
    buttons = [button, Node("button", rng.label("cancel"))][: rng.choice((1, 1, 2))][
        :: rng.choice((1, 1, -1))
    ]
    lines = [line for control in controls for line in ([control, []] if rng.chance(0.3) else [control])]
    return Form(site.screen(heading, [site.prose(), *lines, buttons]), fields, controls, button)


def choose(plan: GoalPlan, dropdown: Node, wording: str = "choose") -> str:
    """Plan a choice in `dropdown`, and return the clause that asks for it."""
    entry = plan.rng.choice((dropdown.options or [])[1:])
    plan.then(lambda walk: walk.select(dropdown, entry))
    if entry in WORDING["orders"] and plan.rng.chance(0.5):
        return plan.rng.say(WORDING["orders"][entry])
    said = entry.lower().replace(":", plan.rng.choice((",", ""))) if plan.rng.chance(0.3) else entry
    return plan.rng.goal(wording, l=dropdown.label.lower(), v=plan.mention(said))


def fill(plan: GoalPlan, node: Node, field: Json, wording: str) -> str:
    rng = plan.rng
    text = rng.say(field["value"])
    plan.type(node, text)
    value = plan.quote(text, always=field.get("prose", False) and rng.chance(0.9))
    if wording == "detail" and "bare" in field and rng.chance(0.55):
        return rng.say(field["bare"], v=value, l=node.label.split()[-1].lower().replace("quantity", "items"))
    said = rng.say(field["said"]) if "said" in field and rng.chance(0.6) else node.label.lower()
    clause = rng.goal(wording, l=said.removeprefix("your ").rstrip("?"), v=value)
    return f"with {clause}" if wording == "detail" else clause


def _tick(plan: GoalPlan, control: list[Node]) -> str:
    rng, node = plan.rng, plan.rng.choice(control)
    plan.click(node)
    if node.role == "radio":
        return rng.goal("choose", l=(node.context or "").lower(), v=plan.mention(node.label))
    said = plan.mention(node.label) if rng.chance(0.5) else WORDING["boxes"][node.label]
    if not node.checked and said != node.label and rng.chance(0.15):
        return rng.say("(with|include|I want) {x}", x=said)
    if "terms" in said and not node.checked and rng.chance(0.6):
        return rng.say("(accept|agree to) the terms")
    return rng.goal("untick" if node.checked else "tick", x=said)


def fill_in(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    link, kind = rng.choice(site.forms)
    form = build(plan, link.label, kind)
    if rng.chance(0.5):
        plan.start = form.screen
    else:
        plan.click(link, form.screen)

    # Either "Sign in as mira with password x", or "Open Sign in, enter mira as the username and ...".
    by_purpose = bool(form.fields) and rng.chance(0.65)
    details: list[str] = []
    clauses: list[str] = []
    for control in form.controls:
        node, needed = control[0], control is form.controls[-1] and not (details or clauses)
        if node in form.fields and "repeats" in form.fields[node]:
            if password := next(
                (text for other, text in plan.texts.items() if other.input_type == "password"), None
            ):
                plan.type(node, password)
        elif node in form.fields:
            if needed or rng.chance(0.88):
                stated = by_purpose and rng.chance(0.12)
                clause = fill(
                    plan, node, form.fields[node], "stated" if stated else "detail" if by_purpose else "fill"
                )
                (details if by_purpose and not stated else clauses).append(clause)
        elif node.label.startswith("I a") and not node.checked and not needed and rng.chance(0.7):
            plan.click(node)  # terms have to be agreed to, whether the goal says so or not
        elif needed or rng.chance(0.5):
            clauses.append(choose(plan, node) if node.options else _tick(plan, control))
    parts = [
        plan.texts[node] for node, field in form.fields.items() if "part" in field and node in plan.texts
    ]
    if by_purpose and len(parts) == 2 and rng.chance(0.6):
        details, clauses = (
            [clause for clause in said if not any(part in clause for part in parts)]
            for said in (details, clauses)
        )
        details.insert(0, rng.say("as {x}|for {x}|with the name {x}", x=" ".join(parts)))
    if rng.chance(0.25):
        rng.shuffle(details)
        rng.shuffle(clauses)

    if by_purpose:
        purpose = rng.say(kind["goal"], x=plan.mention(link.label))
        for position, detail in enumerate(details):
            joined = position and detail.startswith("with ") and rng.chance(0.8)
            last = position == len(details) - 1
            purpose += (" and " if last else ", ") + detail.removeprefix("with ") if joined else f" {detail}"
        plan.ask(purpose, *clauses)
    elif plan.start is form.screen and rng.chance(0.6):
        plan.ask(*clauses)
    elif rng.chance(0.5):
        plan.ask(rng.goal("page", x=plan.mention(link.label)), *clauses)
    else:
        place = rng.say("(in|on) the {x} (page|form)|in {x}", x=plan.mention(link.label))
        plan.ask(f"{place}, {clauses[0]}", *clauses[1:])
    if rng.chance(0.25 if by_purpose else 0.75):
        plan.ask(rng.goal("send", x=plan.spelling(form.button.label)))
    plan.submit(form.button, sent(plan, form.screen))


def change_one(plan: GoalPlan) -> None:
    """One setting of a form that is already filled in. It must be saved, whether the goal says so or not."""
    rng, kind = plan.rng, next(form for form in WORDING["forms"] if form.get("settings"))
    form = build(plan, rng.say(kind["label"]), kind)
    plan.start = form.screen
    if rng.chance(0.3):  # nothing says where the setting is
        plan.site.header.append(link := Node("link", rng.say(kind["label"])))
        plan.site.header[:] = [
            node for node in plan.site.header if node is link or node not in dict(plan.site.forms)
        ]
        plan.start = plan.site.article("Home")
        plan.click(link, form.screen)
    for node, field in form.fields.items():
        node.value = rng.say(field["value"])
    control = rng.choice(form.controls)
    if (node := control[0]) in form.fields:
        node.value = "unset"
        plan.ask(fill(plan, node, form.fields[node], "fill"))
    else:
        plan.ask(choose(plan, node) if node.options else _tick(plan, control))
    if rng.chance(0.4):
        plan.ask(rng.goal("send", x=plan.spelling(form.button.label)))
    plan.submit(form.button, sent(plan, form.screen))


def in_stages(plan: GoalPlan) -> None:
    """A form that shows a field or two at a time."""
    site, rng = plan.site, plan.rng
    link, kind = rng.choice([form for form in site.forms if not form[1].get("settings")])
    form = build(plan, link.label, kind)
    fields, size = [node for node, field in form.fields.items() if "repeats" not in field], rng.randint(1, 3)
    stages = [fields[first : first + size] for first in range(0, len(fields), size)]
    buttons = [*(Node("button", rng.say("Next|Continue")) for _ in stages[1:]), form.button]
    screens = [
        site.screen(link.label, [*([node] for node in stage), [Node("button", "Back"), button]])
        for stage, button in zip(stages, buttons, strict=True)
    ]
    plan.start, details = screens[0], []
    for stage, button, following in zip(
        stages, buttons, [*screens[1:], sent(plan, screens[-1])], strict=True
    ):
        details += [fill(plan, node, form.fields[node], "detail") for node in stage]
        plan.submit(button, following)
    plan.ask(" ".join([rng.say(kind["goal"], x=plan.mention(link.label)), *details]))


def sent(plan: GoalPlan, screen: TextScreen) -> TextScreen:
    """What follows a form: a page of its own, or a notice with or without the form."""
    rng, notice = plan.rng, [Node("text", plan.rng.label("done"))]
    if rng.chance(0.4):
        return plan.site.screen(notice[0].label, [plan.site.prose(), [Node("link", "Continue shopping")]])
    if rng.chance(0.4):
        return TextScreen(screen.path, screen.title, [*screen.lines[:2], notice, *screen.lines[-2:]])
    lines = [*screen.lines[:2], notice, *screen.lines[2:]]
    if rng.chance(0.4):  # the form comes back empty: these copies were made before any typing
        lines = [[Node(**vars(node)) for node in line] for line in lines]
    return TextScreen(screen.path, screen.title, lines)


def subscribe(plan: GoalPlan) -> None:
    if plan.site.signup is None:
        fill_in(plan)
        return
    field, button = plan.site.signup
    purpose = plan.rng.say("(subscribe to|sign up for|join) the newsletter")
    plan.ask(f"{purpose} {fill(plan, field, WORDING['fields']['email'], 'detail')}")
    plan.submit(button, sent(plan, plan.start))
