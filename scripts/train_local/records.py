"""This module makes goals on made-up lists of records: act on a row, tick one off, add one, or turn the
page.
"""

from functools import partial

from train_local import forms
from train_local.plan import GoalPlan
from train_local.screens import Line, Node, TextScreen
from train_local.walk import Walk
from train_local.wording import WORDING

_RECORDS = WORDING["records"]


def _arrive(plan: GoalPlan, heading: str, body: list[Line]) -> TextScreen:
    """Start on the list, or a link away from it."""
    site, rng = plan.site, plan.rng
    link, screen = Node("link", heading), site.screen(heading, body)
    site.header.insert(1, link)
    if rng.chance(0.65):
        plan.start = screen
    else:
        plan.start = site.article(site.brand)
        plan.ask(rng.goal("page", x=plan.mention(heading)))
        plan.click(link, screen)
    return screen


def _list(plan: GoalPlan) -> tuple[str, str, list[str]]:
    """A heading, what one record is called, and the records' names."""
    kind = plan.rng.choice(_RECORDS["kinds"])
    names = dict.fromkeys(plan.rng.say(kind["name"]) for _ in range(plan.rng.randint(4, 14)))
    return plan.rng.say(kind["heading"]), plan.rng.say(kind["noun"]), list(names)


def act_on_row(plan: GoalPlan) -> None:
    rng = plan.rng
    heading, noun, names = _list(plan)
    verbs = rng.sample(_RECORDS["verbs"], rng.randint(2, 3))
    labels, role, linked = (
        [rng.say(verb) for verb in verbs],
        rng.say("button|button|link"),
        rng.chance(0.4),
    )
    rows: dict[str, Line] = {}
    for name in names:
        row = rng.say("{x} (Active|Pending|Draft|{digit} May)", x=name)
        buttons = [Node(role, label, " ".join([row, *(o for o in labels if o != label)])) for label in labels]
        rows[name] = [Node("link" if linked else "text", name), *buttons]
    screen = _arrive(plan, heading, list(rows.values()))

    name, which = rng.choice(names), rng.randrange(len(verbs))
    button, verb = rows[name][which + 1], labels[which] if rng.chance(0.75) else rng.say(verbs[which])
    plan.ask(rng.goal("row", b=verb.lower(), x=plan.mention(name), n=noun))
    gone = rng.chance(0.5)
    lines = [line for line in screen.lines if not (gone and line is rows[name])]
    after = TextScreen(
        screen.path, screen.title, [*lines[:2], [Node("text", rng.say("|Done.|Updated"))], *lines[2:]]
    )
    if rng.chance(0.65):
        plan.click(button, after)
        return
    yes = Node("button", rng.say("OK|OK|Yes|Confirm|{b}|Yes, {b}", b=button.label))
    question = [Node("text", rng.say("Are you sure?|{b} this {n}?|{b} {x}?", b=button.label, n=noun, x=name))]
    answers = [yes, Node("button", rng.say("Cancel|Cancel|No|Keep it"))][:: rng.choice((1, 1, -1))]
    plan.click(button, TextScreen(screen.path, screen.title, [question, answers]))
    plan.click(yes, after)
    if rng.chance(0.4):
        plan.ask(rng.say("confirm|confirm it|accept the dialog|say yes"))


def add_or_tick(plan: GoalPlan) -> None:
    rng = plan.rng
    heading, noun, (new, *names) = _list(plan)
    field = Node("textbox", rng.say(_RECORDS["field"], n=noun), input_type="text", value="")
    button = Node("button", rng.say("Add|Add|Create|Add {n}|Save", n=noun)) if rng.chance(0.7) else None
    label = rng.say("||Done|Select|Toggle|Mark complete") if len(names) > 1 else ""
    boxes = [Node("checkbox", label or name, name, checked=False) for name in names]
    rows = [[box, Node("text", name if label else "")] for box, name in zip(boxes, names, strict=True)]
    screen = _arrive(plan, heading, [[field, *filter(None, [button])], *rows])
    if boxes and rng.chance(0.55):
        chosen = rng.sample(boxes, min(len(boxes), rng.choice((1, 1, 2))))
        chosen.sort(key=boxes.index)
        plan.ask(
            rng.goal("tick_off", x=" and ".join(plan.mention(box.context or "") for box in chosen), n=noun)
        )
        for box in chosen:
            plan.click(box)
        screen.lines.insert(
            3 + len(rows), after := [Node("button", text) for text in rng.some(_RECORDS["bulk"], 2, 3)]
        )
        if rng.chance(0.35):
            plan.ask(rng.say("{x}|(click|press) {x}", x=after[0].label.lower()))
            plan.click(after[0], effect=lambda: screen.lines.remove(rows[boxes.index(chosen[0])]))
        return
    plan.ask(rng.goal("new", x=plan.quote(new), n=noun))
    plan.type(field, new)
    lines = [[Node(**vars(node)) for node in line] for line in screen.lines]
    lines.insert(3 + rng.choice((0, len(boxes))), [Node("checkbox", new, checked=False)])
    plan.submit(button, TextScreen(screen.path, screen.title, lines))


def turn_page(plan: GoalPlan) -> None:
    rng = plan.rng
    heading, _, names = _list(plan)
    numbers = [Node("link", str(number)) for number in range(1, 4)] if rng.chance(0.5) else []
    more = Node("link", rng.say("Next|Next page|next ›"))
    _arrive(plan, heading, [*([Node("link", name)] for name in names), [*numbers, more]])
    by_number = rng.chance(0.4)
    plan.ask(rng.say("(go to|open|show) " + ("page 2" if by_number else "the (next|second) page")))
    rows = [*([Node("link", name)] for name in names[::-1]), [Node("link", "Previous"), *numbers, more]]
    plan.click(numbers[1] if numbers and by_number else more, plan.site.screen(f"{heading}, page 2", rows))


def add_several(plan: GoalPlan) -> None:
    rng = plan.rng
    heading, noun, names = _list(plan)
    new = names[: rng.randint(2, 3)]
    field = Node("textbox", rng.say(_RECORDS["field"], n=noun), input_type="text", value="")
    button = Node("button", rng.say("Add|Create|Add {n}", n=noun)) if rng.chance(0.5) else None
    screen = _arrive(plan, heading, [[field, *filter(None, [button])]])
    quoted = [plan.quote(name, always=True) for name in new]
    plan.ask(rng.goal("several", x=" and ".join(filter(None, [", ".join(quoted[:-1]), quoted[-1]])), n=noun))
    boxes = {name: Node("checkbox", name, checked=False) for name in new}

    def listed(name: str) -> None:
        field.value = ""
        screen.lines.insert(3 + new.index(name), [boxes[name]])

    for name in new:
        plan.type(field, name)
        if button:
            plan.click(button, effect=partial(listed, name))
        else:
            plan.then(partial(Walk.enter, effect=partial(listed, name)))
    plan.then(lambda walk: walk.texts.clear())
    if rng.chance(0.4):
        plan.ask(rng.goal("tick_off", x=plan.quote(name := rng.choice(new), always=True), n=noun))
        plan.click(boxes[name])


def edit_row(plan: GoalPlan) -> None:
    """Edit a record, or make a new one, in a form that opens for it."""
    site, rng = plan.site, plan.rng
    heading, noun, names = _list(plan)
    role, new = (
        rng.say("button|link"),
        Node("button", rng.say("Add {n}|New {n}|Add|Create {n}|+ New", n=noun)),
    )
    rows = {
        name: [Node("text", name), Node(role, "Edit", f"{name} Delete"), Node(role, "Delete", f"{name} Edit")]
        for name in names
    }
    screen = _arrive(plan, heading, [[new], *rows.values()])
    kinds = rng.sample(
        ("email", "phone", "city", "count", "company", "subject", "name", "date"), rng.randint(2, 4)
    )
    fields = {site.field(kind): WORDING["fields"][kind] for kind in kinds}
    save, name = Node("button", rng.say("Save|Save|Update|Submit|OK|Save changes")), rng.choice(names)
    body = [*([field] for field in fields), [save, Node("button", "Cancel")]]
    editor = (
        site.screen(f"Edit {noun}", body) if rng.chance(0.5) else TextScreen(screen.path, screen.title, body)
    )
    if rng.chance(0.4):
        plan.click(new, editor)
        details = [
            forms.fill(plan, field, kind, "detail").removeprefix("with ") for field, kind in fields.items()
        ]
        plan.ask(rng.say("(add|create) a (new |){n}( with|:) {x}", n=noun, x=", ".join(details)))
    else:
        for field, kind in fields.items():
            field.value = rng.say(kind["value"])
        field, kind = rng.choice(list(fields.items()))
        field.value = "unset"
        if rng.chance(0.35):  # the record's own page is its form
            for other, row in rows.items():
                row[:] = [Node("link", other), Node("text", rng.say("Active|Pending|Draft"))]
        plan.click(next(node for node in rows[name] if node.role != "text"), editor)
        plan.type(field, text := rng.say(kind["value"]))
        plan.ask(rng.goal("edit", x=plan.mention(name), n=noun, l=field.label.lower(), v=plan.quote(text)))
    if rng.chance(0.3):
        plan.ask("save")
    plan.submit(save, screen if rng.chance(0.6) else forms.sent(plan, screen))


def sort_or_filter(plan: GoalPlan) -> None:
    """A table that sorts by its headings, and narrows as its filter is typed."""
    rng = plan.rng
    heading, noun, names = _list(plan)
    role = rng.say("button|link|columnheader")
    heads = [Node(role, label) for label in rng.some(_RECORDS["columns"], 3, 5)]
    field = Node(
        "textbox", rng.say("Filter|Search|Filter {n}s|Type to search", n=noun), input_type="text", value=""
    )
    rows = [[Node("text", name), Node("link", "View", name)] for name in names]
    screen = _arrive(plan, heading, [[field], heads, *rows])
    if rng.chance(0.45):
        name = rng.choice(names)
        plan.ask(rng.goal("narrow", x=plan.quote(text := rng.choice((name, name.split()[-1]))), n=noun))
        plan.type(field, text)
        kept = [line for line in screen.lines if line not in rows or text in line[0].label]
        plan.then(lambda walk: setattr(screen, "lines", kept))
        if rng.chance(0.3):
            plan.ask(rng.say("(open|view) (it|that {n})", n=noun))
            plan.click(rows[names.index(name)][1], plan.site.article(name))
        return
    head, down, marks = (
        rng.choice(heads),
        rng.chance(0.4),
        rng.choice(((" ▲", " ▼"), (" ↑", " ↓"), ("", ""))),
    )
    plan.ask(rng.goal("sort_table", x=plan.mention(head.label)) + rng.goal("down" if down else "up"))

    def sort(label: str) -> None:
        head.label, screen.lines[4 : 4 + len(rows)] = label, screen.lines[4 : 4 + len(rows)][::-1]

    for mark in marks[: 1 + down]:
        plan.click(head, effect=partial(sort, head.label + mark))


def by_other_column(plan: GoalPlan) -> None:
    """The goal names a row by something beside its link."""
    rng = plan.rng
    heading, noun, names = _list(plan)
    owners = list(dict.fromkeys(rng.say("{person} {surname}") for _ in names))
    rows = [[Node("link", name), Node("text", owner)] for name, owner in zip(names, owners, strict=False)]
    _arrive(plan, heading, rows)
    link, owner = rng.choice(rows)
    plan.ask(
        rng.goal(
            "item",
            x=rng.say("the {n} (of|from|for|by|that belongs to) {x}", n=noun, x=plan.mention(owner.label)),
        )
    )
    plan.click(link, plan.site.screen(link.label, [[owner], plan.site.prose()]))
