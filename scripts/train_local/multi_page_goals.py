"""This module makes goals that cross several pages of a made-up site, such as logging in first."""

from train_local import forms
from train_local.plan import GoalPlan
from train_local.screens import Node, TextScreen
from train_local.wording import GOALS, WORDING

_BYSTANDERS = ("", "", "Like", "Add to favourites", "Compare")
"""Buttons in a row that do not lead to the goal."""


def lead_up(plan: GoalPlan) -> None:
    """Now and then, put a login before all that is planned."""
    site, rng = plan.site, plan.rng
    if not rng.chance(0.07) or any(node.input_type == "password" for node in plan.texts):
        return
    fields = {
        site.field(kind): rng.say(WORDING["fields"][kind]["value"])
        for kind in (rng.say("user|email"), "password")
    }
    button = Node("button", rng.say("Log in|Sign in|Login"))
    user, password = map(plan.quote, fields.values())

    def log_in(to: TextScreen) -> None:
        for field, text in fields.items():
            plan.type(field, text)
        plan.submit(button, to)

    screen = TextScreen(
        "/login", site.brand, [[Node("text", site.brand)], *([field] for field in fields), [button]]
    )
    plan.before(screen, rng.goal("login", u=user, p=password), log_in)


def check_out(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    item = rng.choice(rng.choice(list(site.items.values())))
    onward = Node(rng.say("button|link"), rng.say("Checkout|Proceed to checkout|Check out|Go to checkout"))
    basket = site.screen(
        f"Your {site.cart_word}",
        [[Node("link", item.name), Node("button", "Remove")], [Node("link", "Continue shopping"), onward]],
    )
    kinds = rng.say("name street city|first last postcode|name email|email street postcode").split()
    fields = {site.field(kind): WORDING["fields"][kind] for kind in kinds}
    buttons = [
        Node("button", rng.say(label))
        for label in ("Continue|Next|Review order", "Finish|Place order|Confirm|Pay now")
    ]
    details = site.screen(
        "Checkout", [*([field] for field in fields), [Node("button", "Cancel"), buttons[0]]]
    )
    review = site.screen(
        "Review", [[Node("link", item.name)], site.prose(), [Node("button", "Back"), buttons[1]]]
    )
    plan.start, buying = basket, False
    if site.row_buttons and site.button_label.startswith("Add") and "wish" not in site.button_label:
        plan.start, buying = plan.home([item]), rng.chance(0.4)
        if not buying:
            plan.ask(rng.say(site.action["goal"], x=plan.mention(item.name), c=site.cart_word))
        plan.click(item.button, effect=lambda: setattr(site.cart, "label", f"{site.cart_word.title()} (1)"))
        plan.click(site.cart, basket)
    plan.click(onward, details)
    if not buying and rng.chance(0.15):
        plan.ask(rng.say("(go|proceed) to (the |)checkout|start the checkout"))
        return
    said = ", ".join(forms.fill(plan, field, kind, "detail") for field, kind in fields.items()).replace(
        ", with", ","
    )
    plan.ask(f"{rng.goal('buy', x=plan.mention(item.name)) if buying else rng.goal('check_out')} {said}")
    if rng.chance(0.5):
        plan.ask(rng.say("(place|finish|complete|confirm) the (order|purchase)"))
    plan.submit(buttons[0], review)
    plan.submit(
        buttons[1],
        site.screen(
            rng.say("Thank you for your order|Order confirmed|Complete"), [[Node("link", "Back home")]]
        ),
    )


def drill_down(plan: GoalPlan) -> None:
    """Two or three links in turn, each on the page that the one before opens."""
    site, rng = plan.site, plan.rng
    pools = [WORDING["labels"][kind] for kind in ("examples", "topics", "switches", "tabs")] + [
        WORDING["towns"]
    ]
    levels = [
        [Node("link", label) for label in rng.some(pool, 3, 9)]
        for pool in rng.sample(pools, rng.randint(2, 3))
    ]
    path, screens = [rng.choice(level) for level in levels], []
    for depth, level in enumerate([*levels, []]):
        crumbs = [Node("link", link.label) for link in path[: max(depth - 1, 0)]]
        prose = [site.prose() for _ in range(rng.choice((0, 1, 1, 12)))]
        lines = [
            [Node("text", "There is more about this under"), link] if rng.chance(0.1) else [link]
            for link in level
        ]
        screens.append(site.screen(path[depth - 1].label if depth else "Contents", [crumbs, *prose, *lines]))
    plan.start = screens[0]
    for link, screen in zip(path, screens[1:], strict=True):
        plan.click(link, screen)
    names, style = [plan.mention(link.label) for link in path], rng.random()
    if style < 0.45:
        plan.ask(*(rng.goal("page", x=name) for name in names))
    elif style < 0.65:
        plan.ask(rng.say("(go|navigate) to {x}|open {x}", x=rng.say(" > | → |, then ").join(names)))
    else:
        plan.ask(
            " ".join([rng.goal("page", x=names[-1]), *(rng.goal("inside", x=name) for name in names[-2::-1])])
        )


def look_up(plan: GoalPlan) -> None:
    """The goal has only some words of a long title."""
    site, rng = plan.site, plan.rng
    titles = dict(rng.sample([title.split(": ") for title in WORDING["headlines"]], rng.randint(4, 10)))
    read = rng.say("||Read more|Continue reading")
    rows = {
        title: [Node("text", title), Node("link", read, title)] if read else [Node("link", title)]
        for title in titles
    }
    title = rng.choice(list(titles))
    plan.start = site.screen("Latest", [line for row in rows.values() for line in (row, site.prose())])
    what = rng.say(
        "the (article|post|story|page|guide) (about|on|that explains|that covers) {x}", x=titles[title]
    )
    plan.ask(rng.say("(open|read|find|find and open|go to) {x}", x=what))
    plan.click(rows[title][-1], site.article(title))


def act_within(plan: GoalPlan) -> None:
    """The goal names a thing and what to do with it, which is offered only on its page or in its menu."""
    site, rng = plan.site, plan.rng
    kind = rng.choice(WORDING["records"]["kinds"])
    names, noun = (
        list(dict.fromkeys(rng.say(kind["name"]) for _ in range(rng.randint(3, 8)))),
        rng.say(kind["noun"]),
    )
    part, role = rng.chance(0.4), rng.say("button|button|link")
    offers = rng.some(WORDING["labels"]["parts" if part else "deeds"], 2, 4)
    style = rng.say("{x}|{x}|View {x}|Show {x}" if part else "{x}|{x}|{x} {n}", x="{x}", n=noun)
    controls = [Node(role, style.format(x=offer).capitalize()) for offer in offers]
    beside = rng.say(
        "|".join(_BYSTANDERS) if part or rng.chance(0.6) else "More|More actions|Options|Actions|Manage"
    )
    rows = {name: [Node("link", name), *([Node("button", beside, name)] if beside else [])] for name in names}
    plan.start, name = site.screen(rng.say(kind["heading"]), list(rows.values())), rng.choice(names)
    wording = (
        "(show|open|see|view) the {b} (of|for) {x}|open {x} and (view|go to) its {b}"
        if part
        else GOALS["deed"]
    )
    only_opens = beside in _BYSTANDERS and rng.chance(0.3)
    if only_opens:
        plan.ask(rng.goal("item", x=rng.say("(the |){n} {x}|{x}", n=noun, x=plan.mention(name))))
    else:
        plan.ask(rng.say(wording, b=offers[0], x=plan.mention(name), n=noun))
    inside = site.screen(name, [rng.sample(controls, len(controls)), site.prose()])
    if beside in _BYSTANDERS:
        plan.click(rows[name][0], inside)
    else:
        plan.click(
            rows[name][1],
            TextScreen(plan.start.path, plan.start.title, [[Node("text", name)], inside.lines[2]]),
        )
    if not only_opens:
        plan.click(controls[0], site.article(f"{name}: {offers[0]}") if part else forms.sent(plan, inside))
