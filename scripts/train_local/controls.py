"""This module makes goals about single controls on made-up sites: dialogs, counters, switches, suggestions
and codes.
"""

from train_local import forms
from train_local.plan import GoalPlan
from train_local.screens import Line, Node, TextScreen
from train_local.wording import WORDING

_TIMES = {2: "twice|two times|2 times", 3: "three times|3 times", 4: "four times|4 times"}


def _stage(plan: GoalPlan, body: list[Line]) -> TextScreen:
    """Start on a page with `body`, or on an index of pages that has it."""
    site, rng = plan.site, plan.rng
    links = [Node("link", label) for label in sorted(rng.some(WORDING["labels"]["examples"], 4, 18))]
    link = rng.choice(links)
    screen = plan.start = site.screen(link.label, [site.prose(), *body])
    if rng.chance(0.45):
        plan.start = site.screen("Examples", [[link] for link in links], "/")
        plan.ask(
            rng.say("(open|go to) ({x}|the {x} (page|example))|on the {x} page", x=plan.mention(link.label))
        )
        plan.click(link, screen)
    return screen


def _say(screen: TextScreen, text: str) -> None:
    screen.lines[2] = [Node("text", text)]


def answer_dialog(plan: GoalPlan) -> None:
    rng = plan.rng
    style = rng.say("{x}|Show {x}|Open {x}|Trigger {x}|Launch {x} box", x="{x}")
    buttons = {
        kind: Node("button", style.format(x=kind).capitalize()) for kind in ("alert", "confirm", "prompt")
    }
    screen, kind = _stage(plan, [[button] for button in buttons.values()]), rng.choice(list(buttons))
    ok, cancel = Node("button", "OK"), Node("button", "Cancel")
    field = Node("textbox", rng.say("Your name?|Please enter a value|Type something"), value="")
    lines = {"alert": [[ok]], "confirm": [[ok, cancel]], "prompt": [[field], [ok, cancel]]}[kind]
    plan.ask(
        rng.say(
            "(open|trigger|show) the {k}( dialog|)|(click|press) {x}",
            k=kind,
            x=plan.mention(buttons[kind].label),
        )
    )
    plan.click(
        buttons[kind],
        TextScreen(screen.path, screen.title, [[Node("text", rng.say("Are you sure?|Hello"))], *lines]),
    )
    refuses = kind == "confirm" and rng.chance(0.5)
    if kind == "prompt":
        plan.type(field, text := rng.say("{person}|hello|{adjective}"))
        plan.ask(rng.say("(enter|type|answer with) {x}", x=plan.quote(text)))
    if kind != "prompt" or rng.chance(0.6):
        plan.ask(
            rng.say(
                "(dismiss|cancel|decline|reject) it|(press|choose) Cancel"
                if refuses
                else "(accept|confirm) it|(press|click) OK|accept"
            )
        )
    plan.click(cancel if refuses else ok, screen, lambda: _say(screen, rng.say("You answered|Result: done|")))


def press_often(plan: GoalPlan) -> None:
    rng, times = plan.rng, plan.rng.randint(2, 4)
    label, other = rng.choice(
        (("Add row", "Remove row"), ("Increment", "Decrement"), ("Add box", "Reset"), ("Zoom in", "Zoom out"))
    )
    screen = _stage(plan, [[button := Node("button", label), Node("button", other)]])
    if label.startswith("Add") and rng.chance(0.5):
        plan.ask(f"add {rng.say(_TIMES[times].replace('twice|', '')).split()[0]} {label.split()[1]}s")
    else:
        plan.ask(rng.say("(click|press) {x} {t}", x=plan.mention(label), t=rng.say(_TIMES[times])))
    for _ in range(times):
        plan.click(button, effect=lambda: _say(screen, f"Now {rng.random():.2}"))


def press_once(plan: GoalPlan) -> None:
    rng = plan.rng
    buttons = [Node("button", label) for label in rng.some(WORDING["labels"]["buttons"], 1, 4)]
    screen = _stage(plan, [buttons])
    for button in buttons[: rng.choice((1, 1, 1, 2))]:
        plan.ask(
            rng.say(
                "(click|press) ({x}|the {x} button)|{l}", x=plan.mention(button.label), l=button.label.lower()
            )
        )
        plan.click(button, effect=lambda: _say(screen, rng.say("Done|Ready|It worked|{adjective}")))
    if rng.chance(0.25):
        waiting = TextScreen(screen.path, screen.title, [plan.site.header, [Node("text", "Loading…")]])
        plan.ask(rng.say("wait (until|for) (the text appears|it to finish|the result)"))
        plan.then(lambda walk: setattr(walk.window, "screen", waiting))
        plan.then(lambda walk: walk.wait(screen))


def set_boxes(plan: GoalPlan) -> None:
    """Switches that work at once or need saving, some of which are right already."""
    rng = plan.rng
    role = rng.say("checkbox|switch")
    boxes = [
        Node(role, label, checked=rng.chance(0.5)) for label in rng.some(WORDING["labels"]["switches"], 2, 5)
    ]
    save = Node("button", rng.say("Save|Apply|Save settings")) if rng.chance(0.5) else None
    screen = _stage(plan, [*([box] for box in boxes), [save or Node("button", rng.label("buttons"))]])
    if rng.chance(0.25):
        on = not boxes[0].checked
        plan.ask(
            rng.say("(tick|check|turn on|enable) " if on else "(untick|uncheck|turn off|disable) ")
            + rng.say("all (the |)(boxes|options|checkboxes)|every (box|option)|everything")
        )
        chosen = [box for box in boxes if box.checked != on]
    else:
        chosen = sorted(rng.sample(boxes, rng.randint(1, 2)), key=boxes.index)
        for box in boxes:
            name = plan.mention(box.label) if box in chosen else box.label
            if box in chosen:
                plan.ask(
                    rng.goal("untick" if box.checked else "tick", x=name)
                    if rng.chance(0.8)
                    else rng.say(
                        "(turn|switch) {x} {s}|make sure that {x} is {s}",
                        x=name,
                        s="off" if box.checked else "on",
                    )
                )
            elif rng.chance(0.15):
                plan.ask(
                    rng.say(
                        "(make sure that {x} is|leave {x}|keep {x}) {s}",
                        x=name,
                        s="on" if box.checked else "off",
                    )
                )
    for box in chosen:
        plan.click(box)
    if save:
        plan.submit(save, forms.sent(plan, screen))


def set_alone(plan: GoalPlan) -> None:
    """A field, dropdown or radio button with no button to send it."""
    site, rng = plan.site, plan.rng
    kinds = rng.sample(("amount", "date", "company", "count", "time"), rng.randint(1, 2))
    fields = {site.field(kind): WORDING["fields"][kind] for kind in kinds}
    dropdown = site.dropdown(rng.choice(list(WORDING["dropdowns"])[1:]))
    radios = [Node("radio", entry, checked=False) for entry in dropdown.options or []]
    how = rng.choice(("field", "dropdown", "radio"))
    _stage(
        plan,
        {
            "field": [[field] for field in fields],
            "dropdown": [[dropdown]],
            "radio": [[Node("text", dropdown.label)], radios],
        }[how],
    )
    if how == "field":
        plan.ask(forms.fill(plan, *rng.choice(list(fields.items())), "fill"))
    elif how == "dropdown":
        plan.ask(forms.choose(plan, dropdown))
    else:
        plan.click(radio := rng.choice(radios))
        plan.ask(rng.goal("choose", l=dropdown.label.lower(), v=plan.mention(radio.label)))


def pick_suggestion(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    labels = rng.choice((["From", "To"], ["Origin", "Destination"], ["City"], ["Where to?"], ["Location"]))
    fields = [Node(rng.say("combobox|textbox"), label, input_type="text", value="") for label in labels]
    towns, button = rng.some(WORDING["towns"], 2, 2), Node("button", rng.say("Search|Find|Go|Show results"))
    date, suffix = site.field("date"), rng.say("|, (North|South)| Central| Airport")
    screen = _stage(plan, [*([field] for field in fields), [date], [button]])
    suggesting = rng.chance(0.7)
    for field, town in zip(fields, towns, strict=False):
        plan.type(field, town)
        if suggesting:
            _suggest(plan, screen, field, [town + suffix, *(f"New {town}" for _ in range(rng.randint(0, 1)))])
    what, said = rng.say("flights|buses|trips|hotels|offers"), [plan.quote(town) for town in towns]
    where = f"from {said[0]} to {said[1]}" if len(fields) > 1 else rng.say("(in|to|for) {x}", x=said[0])
    when = f" {forms.fill(plan, date, WORDING['fields']['date'], 'detail')}" if rng.chance(0.4) else ""
    plan.ask(rng.say("(search for|find|look for) {x}", x=f"{what} {where}{when}"))
    plan.submit(
        button,
        site.screen(
            "Results", [site.prose(), *([Node("button", "Select", f"{n}:00")] for n in range(7, 10))]
        ),
    )


def _suggest(plan: GoalPlan, screen: TextScreen, field: Node, labels: list[str]) -> None:
    role = plan.rng.say("option|option|listitem|button")
    options = [Node(role, label) for label in labels]
    plan.then(lambda walk: screen.lines.insert(screen.lines.index([field]) + 1, options))

    def pick() -> None:
        field.value = labels[0]
        screen.lines.remove(options)

    plan.click(options[0], effect=pick)


def copy_code(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    kinds = rng.choice((["code"], ["user", "password"]))
    fields = {site.field(kind): rng.say(WORDING["fields"][kind]["value"]) for kind in kinds}
    hints = [
        Node("text", rng.say("{l}: {v}|Your {l} is {v}.", l=field.label, v=text))
        for field, text in fields.items()
    ]
    button = Node("button", rng.say("Submit|Continue|Verify"))
    screen = _stage(
        plan, [[Node("text", "Status: ready")], *([node] for node in (*hints, *fields)), [button]]
    )
    doing = (
        "(log in|sign in) (with|using) the (credentials|details|account)"
        if len(fields) > 1
        else "(enter|submit|use) the code"
    )
    plan.ask(rng.say(f"{doing} (shown|given|displayed|provided)( on the page| there|)"))
    for field, text in fields.items():
        plan.type(field, text)
    plan.submit(button, forms.sent(plan, screen))
