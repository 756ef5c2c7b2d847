"""Goals on made-up lists of records: act on one row, tick one off, add one, or turn the page."""

from stepscope_adapters.local.train.plan import Plan
from stepscope_adapters.local.train.screens import Line, Node, Screen
from stepscope_adapters.local.train.wording import WORDING

_RECORDS = WORDING["records"]


def _arrive(plan: Plan, heading: str, body: list[Line]) -> Screen:
    """Start on the list, or a link away from it."""
    site, dice = plan.site, plan.dice
    link, screen = Node("link", heading), site.screen(heading, body)
    site.header.insert(1, link)
    if dice.chance(0.6):
        plan.start = screen
    else:
        plan.ask(dice.goal("page", x=plan.mention(heading)))
        plan.click(link, screen)
    return screen


def _list(plan: Plan) -> tuple[str, str, list[str]]:
    """A heading, what one record is called, and the records' names."""
    kind = plan.dice.choice(_RECORDS["kinds"])
    names = dict.fromkeys(plan.dice.say(kind["name"]) for _ in range(plan.dice.randint(4, 14)))
    return plan.dice.say(kind["heading"]), plan.dice.say(kind["noun"]), list(names)


def act_on_row(plan: Plan) -> None:
    dice = plan.dice
    heading, noun, names = _list(plan)
    verbs = dice.sample(_RECORDS["verbs"], dice.randint(2, 3))
    labels, role, linked = (
        [dice.say(verb) for verb in verbs],
        dice.say("button|button|link"),
        dice.chance(0.4),
    )
    rows: dict[str, Line] = {}
    for name in names:
        row = dice.say("{x} (Active|Pending|Draft|{digit} May)", x=name)
        buttons = [Node(role, label, " ".join([row, *(o for o in labels if o != label)])) for label in labels]
        rows[name] = [Node("link" if linked else "text", name), *buttons]
    screen = _arrive(plan, heading, list(rows.values()))

    name, which = dice.choice(names), dice.randrange(len(verbs))
    button, verb = rows[name][which + 1], labels[which] if dice.chance(0.75) else dice.say(verbs[which])
    plan.ask(dice.goal("row", b=verb.lower(), x=plan.mention(name), n=noun))
    gone = dice.chance(0.5)
    lines = [line for line in screen.lines if not (gone and line is rows[name])]
    after = Screen(
        screen.path, screen.title, [*lines[:2], [Node("text", dice.say("|Done.|Updated"))], *lines[2:]]
    )
    if dice.chance(0.65):
        plan.click(button, after)
        return
    yes = Node("button", dice.say("OK|OK|Yes|Confirm"))
    question = [
        Node("text", dice.say("Are you sure?|{b} this {n}?|{b} {x}?", b=button.label, n=noun, x=name))
    ]
    answers = [yes, Node("button", "Cancel")][:: dice.choice((1, 1, -1))]
    plan.click(button, Screen(screen.path, screen.title, [question, answers]))
    plan.click(yes, after)
    if dice.chance(0.4):
        plan.ask(dice.say("confirm|confirm it|accept the dialog|say yes"))


def add_or_tick(plan: Plan) -> None:
    dice = plan.dice
    heading, noun, (new, *names) = _list(plan)
    field = Node("textbox", dice.say(_RECORDS["field"], n=noun), input_type="text", value="")
    button = Node("button", dice.say("Add|Add|Create|Add {n}|Save", n=noun)) if dice.chance(0.7) else None
    boxes = [Node("checkbox", name, checked=False) for name in names]
    screen = _arrive(plan, heading, [[field, *filter(None, [button])], *([box] for box in boxes)])
    if boxes and dice.chance(0.35):
        box = dice.choice(boxes)
        plan.ask(dice.goal("tick_off", x=plan.mention(box.label), n=noun))
        plan.click(box)
        return
    plan.ask(dice.goal("new", x=plan.quote(new), n=noun))
    plan.type(field, new)
    lines = [[Node(**vars(node)) for node in line] for line in screen.lines]
    lines.insert(3 + dice.choice((0, len(boxes))), [Node("checkbox", new, checked=False)])
    plan.submit(button, Screen(screen.path, screen.title, lines))


def turn_page(plan: Plan) -> None:
    dice = plan.dice
    heading, _, names = _list(plan)
    numbers = [Node("link", str(number)) for number in range(1, 4)] if dice.chance(0.5) else []
    more = Node("link", dice.say("Next|Next page|next ›"))
    _arrive(plan, heading, [*([Node("link", name)] for name in names), [*numbers, more]])
    by_number = dice.chance(0.4)
    plan.ask(dice.say("(go to|open|show) " + ("page 2" if by_number else "the (next|second) page")))
    rows = [*([Node("link", name)] for name in names[::-1]), [Node("link", "Previous"), *numbers, more]]
    plan.click(numbers[1] if numbers and by_number else more, plan.site.screen(f"{heading}, page 2", rows))
