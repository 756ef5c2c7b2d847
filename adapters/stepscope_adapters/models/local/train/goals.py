"""Goals on made-up sites, each with the teacher's way to it."""

from collections.abc import Callable, Iterator

from stepscope.data import Json
from stepscope.kinds.browser.page import Operation
from stepscope_adapters.models.local.train import controls, forms, multi_page_goals, records
from stepscope_adapters.models.local.train.examples import Example
from stepscope_adapters.models.local.train.plan import Plan
from stepscope_adapters.models.local.train.screens import Line, Node, Screen
from stepscope_adapters.models.local.train.site import Item
from stepscope_adapters.models.local.train.wording import WORDING, Dice


def examples(seeds: range) -> Iterator[Example]:
    for seed in seeds:
        plan = Plan(Dice(seed))
        plan.dice.choices(list(_ERRANDS), list(_ERRANDS.values()))[0](plan)
        multi_page_goals.lead_up(plan)
        yield from plan.walk()


def _controls(plan: Plan) -> Line:
    """A listing's sort order and filters."""
    dice = plan.dice
    boxes = [
        Node("checkbox", label, checked=False) for label in dice.some(WORDING["labels"]["filters"], 1, 3)
    ]
    return [plan.site.dropdown(next(iter(WORDING["dropdowns"]))), *boxes][:: dice.choice((1, -1))]


def _category(plan: Plan, category: str, controls: Line | None = None) -> Screen:
    controls = controls or (_controls(plan) if plan.dice.chance(0.4) else [])
    return plan.site.listing(category, plan.site.items[category], controls)


def _search(plan: Plan, query: str, found: list[Item]) -> None:
    site, dice = plan.site, plan.dice
    heading = dice.say("Search|Search results|Results for {x}|Search: {x}", x=query)
    results = site.listing(heading, found, [], f"/search?q={query}")
    if dice.chance(0.3):
        results.lines[0] = [Node(**vars(node)) if node is site.search else node for node in site.header]
    plan.type(site.search, query)
    plan.submit(site.search_button, results, enter=not site.search_button)


def _reach(plan: Plan, items: list[Item], clause: str) -> None:
    """Get to a listing with `items`, all of one category, and ask for `clause` there."""
    site, dice, item = plan.site, plan.dice, items[0]
    listing, link = _category(plan, item.category), site.categories[item.category]
    routes = {"here": 3, "home": 4, "category": 5, "search": 3, "paged": 1.5, "unsaid": 1.5, "shop": 1}
    route = dice.choices(list(routes), list(routes.values()))[0]
    if route in ("here", "paged"):
        plan.start = listing
    if route == "home":
        plan.start = plan.home(items)
    elif route == "category":
        plan.start = plan.home([], without=item.category if dice.chance(0.6) else None)
        plan.click(link, listing)
        name = plan.mention(item.category)
        inside = dice.goal("inside", x=name)
        plan.ask(
            *dice.choice(
                ([dice.goal("category", x=name), clause], [f"{clause} {inside}"], [f"{inside}, {clause}"])
            )
        )
        return
    elif route == "search":
        query = dice.choice((item.noun.lower(), item.noun.lower(), item.name))
        found = [other for other in site.items[item.category] if other.noun == item.noun or other in items]
        plan.start = plan.home([], without=item.category)
        plan.ask(dice.goal("search", x=plan.quote(query)))
        _search(plan, query, found)
    elif route == "paged":
        others = [other for other in site.items[item.category] if other not in items]
        more = Node(dice.choice(("link", "button")), dice.label("next"))
        pages = [site.listing(item.category, others[::step], []) for step in (1, -1)[: dice.randint(1, 2)]]
        numbers = [Node("link", number) for number in dice.choice(("", "12", "123"))]
        plan.start = pages[0]
        for page, following in zip(pages, [*pages[1:], site.listing(item.category, items, [])], strict=True):
            page.lines.insert(3 + sum(len(other.lines) for other in others), [*numbers, more])
            plan.click(more, following)
    elif route == "shop":
        shop = Node("link", dice.label("shop"))
        site.header[1:] = [
            shop,
            *(
                node
                for node in site.header[1:]
                if node.role == "link" and node not in site.categories.values()
            ),
        ]
        plan.start = site.article(site.brand)
        plan.click(shop, listing)
    elif route == "unsaid":
        # Nothing says where it is: look through the page, then search for it.
        plan.start = plan.home([], without=item.category)
        plan.then(lambda walk: walk.scan())
        _search(plan, plan.spelling(item.name), items)
    if route != "search" and len(items) == 1:
        plan.texts.setdefault(site.search, plan.spelling(item.name))
    plan.ask(clause)


def _some_items(plan: Plan, count: int) -> list[Item]:
    stock = plan.dice.choice(list(plan.site.items.values()))
    return sorted(plan.dice.sample(stock, min(count, len(stock))), key=stock.index)


def _named(plan: Plan, item: Item) -> str:
    article = "" if item.name.startswith(("The ", "A ")) else plan.dice.choice(("", "the "))
    return article + plan.mention(item.name) + (f" by {item.maker}" if plan.dice.chance(0.08) else "")


def _pressing(plan: Plan, what: str) -> str:
    site = plan.site
    return plan.dice.say(site.action["goal"], x=what, c=site.cart_word, b=site.button_label.lower())


def _press(plan: Plan, button: Node, name: str) -> None:
    site, dice = plan.site, plan.dice
    notice = dice.say("|{x} added.|Added to your {c}|Done.|Saved {x}", x=name, c=site.cart_word)
    removes, relabels = site.button_label in ("Remove", "Delete"), dice.chance(0.15)

    def effect(screen: Screen) -> None:
        site.cart.label = site.cart.label.replace("1", "2").replace("0", "1")
        screen.lines[1] = [*screen.lines[1], Node("text", notice)]
        if removes:
            screen.lines = [line for line in screen.lines if button not in line]
        elif relabels:
            button.label = "Added"

    plan.then(lambda walk: walk.click(button, effect=lambda: effect(walk.window.screen)))


def open_item(plan: Plan) -> None:
    site, dice = plan.site, plan.dice
    item = _some_items(plan, 1)[0]
    _reach(plan, [item], dice.goal("item", x=_named(plan, item)))
    tabs = [Node("tab", label, selected=False) for label in dice.some(WORDING["labels"]["tabs"], 2, 3)]
    tabs[0].selected = True
    controls = tabs if dice.chance(0.25) else [site.dropdown("Size")] if dice.chance(0.3) else []
    plan.click(item.link, site.detail(item, controls, Node("button", site.button_label, item.name)))
    if controls is tabs and dice.chance(0.6):

        def switch() -> None:
            tabs[0].selected, tabs[-1].selected = False, True

        plan.ask(dice.goal("tab", x=plan.mention(tabs[-1].label)))
        plan.then(lambda walk: walk.click(tabs[-1], effect=switch))


def press_in_row(plan: Plan) -> None:
    site, dice = plan.site, plan.dice
    if not site.row_buttons:
        press_on_item(plan)
        return
    items = _some_items(plan, dice.choice((1, 1, 1, 2)))
    _reach(plan, items, _pressing(plan, " and ".join(_named(plan, item) for item in items)))
    for item in items:
        _press(plan, item.button, item.name)
    if dice.chance(0.25):
        plan.ask(dice.goal("cart", x=site.cart_word))
        rows = [[Node("link", item.name), Node("button", "Remove", item.name)] for item in items]
        plan.click(site.cart, site.screen(f"Your {site.cart_word}", [*rows, [Node("button", "Checkout")]]))


def press_on_item(plan: Plan) -> None:
    site, dice = plan.site, plan.dice
    item = _some_items(plan, 1)[0]
    dropdowns = [
        site.dropdown(labels) for labels in dice.sample(("Size", "Colour|Color|Finish"), dice.randint(0, 2))
    ]
    count = Node(
        "spinbutton", dice.say("Quantity|Quantity|Copies|Packs|Places"), input_type="number", value="1"
    )
    button = Node("button", site.button_label, item.name)
    screen = site.detail(item, [*dropdowns, *([count] if dice.chance(0.5) else [])], button)
    stepwise, starts_there = site.row_buttons or dice.chance(0.4), dice.chance(0.3)
    if starts_there:
        plan.start = screen
    else:
        name = _named(plan, item)
        _reach(plan, [item], dice.goal("item", x=name) if stepwise else _pressing(plan, name))
        plan.click(item.link, screen)
    for dropdown in dropdowns:
        if dice.chance(0.6):
            plan.ask(forms.choose(plan, dropdown))
    what = _named(plan, item) if starts_there and dice.chance(0.6) else "it"
    if screen.line_of(count) and dice.chance(0.6):
        plan.type(count, amount := str(dice.randint(2, 9)))
        if (stepwise or starts_there) and dice.chance(0.5):
            what = (
                dice.goal("amount", v=amount, x=what) if what != "it" else f"{amount} {count.label.lower()}"
            )
        else:
            plan.ask(dice.goal("fill", l=count.label.lower(), v=amount))
    if stepwise or starts_there:
        plan.ask(_pressing(plan, what))
    _press(plan, button, item.name)


def by_rank(plan: Plan) -> None:
    """The third item of a listing, or the cheapest."""
    site, dice = plan.site, plan.dice
    category = dice.choice(list(site.categories))
    items = site.items[category] = site.items[category][: dice.randint(3, 5)]
    if site.priced and dice.chance(0.6):
        rank = dice.choice(("cheapest", "dearest", "best") if site.rated else ("cheapest", "dearest"))
        item = max(items, key=lambda i: {"cheapest": -i.price, "dearest": i.price, "best": i.stars}[rank])
        what = dice.goal(rank, n=dice.label("thing"))
    else:
        place = dice.choice((0, 0, 1, min(2, len(items) - 1), -1))
        item, what = items[place], f"the {dice.say(WORDING['places'][place])} {dice.label('thing')}"
    listing, pressing = _category(plan, category), site.row_buttons and dice.chance(0.4)
    clause = _pressing(plan, what) if pressing else dice.goal("item", x=what)
    if dice.chance(0.4):
        plan.start = listing
        plan.ask(clause)
    else:
        name = plan.mention(category)
        plan.ask(
            *dice.choice(
                ([dice.goal("category", x=name), clause], [f"{clause} {dice.goal('inside', x=name)}"])
            )
        )
        plan.click(site.categories[category], listing)
    if pressing:
        _press(plan, item.button, item.name)
    else:
        plan.click(item.link, site.detail(item, [], Node("button", site.button_label, item.name)))


def open_category(plan: Plan) -> None:
    category = plan.dice.choice(list(plan.site.categories))
    plan.ask(plan.dice.goal("category", x=plan.mention(category)))
    plan.click(plan.site.categories[category], _category(plan, category))


def _fold_away(plan: Plan, link: Node) -> None:
    """Move `link` into a menu that must be opened first."""
    site, menu = plan.site, Node("button", plan.dice.label("menu"), expanded=False)
    (site.header if link in site.header else site.footer).remove(link)
    site.header.append(menu)

    def unfold() -> None:
        menu.expanded = True
        site.header.append(link)

    plan.then(lambda walk: walk.click(menu, effect=unfold))


def open_page(plan: Plan) -> None:
    site, dice = plan.site, plan.dice
    links: list[tuple[Node, Json]] = [*site.pages, *site.pages, *site.forms, (site.cart, {})]
    link, page = dice.choice(links)
    if link is not site.cart and dice.chance(0.2):
        _fold_away(plan, link)
    name = dice.say(page["said"]) if "said" in page and dice.chance(0.3) else plan.mention(link.label)
    clause = dice.goal("cart", x=site.cart_word) if link is site.cart else dice.goal("page", x=name)
    plan.ask(dice.goal("footer", x=clause) if link in site.footer and dice.chance(0.4) else clause)
    plan.click(
        link, forms.build(plan, link.label, page).screen if "fields" in page else site.article(link.label)
    )


def search(plan: Plan) -> None:
    item = _some_items(plan, 1)[0]
    query = plan.dice.choice((item.noun.lower(), item.name.lower(), item.name, item.name.split()[-1]))
    plan.ask(plan.dice.goal("search", x=plan.quote(query)))
    found = [other for other in plan.site.items[item.category] if query.lower() in other.name.lower()]
    _search(plan, query, found)
    if plan.dice.chance(0.2):
        plan.ask(plan.dice.goal("result"))
        plan.click(found[0].link, plan.site.detail(found[0], [], Node("button", plan.site.button_label)))


def refine(plan: Plan) -> None:
    site, dice = plan.site, plan.dice
    category, controls = dice.choice(list(site.categories)), _controls(plan)
    chosen = dice.sample(controls, dice.choice((1, 1, 2)))
    apply = Node("button", dice.label("apply")) if dice.chance(0.4) else None
    listing = _category(plan, category, [*controls, *filter(None, [apply])])
    name, inside = plan.mention(category), ""
    if dice.chance(0.5):
        plan.start = listing
    else:
        plan.click(site.categories[category], listing)
    if dice.chance(0.5):
        inside = " " + dice.goal("inside", x=name)
    elif plan.start is not listing:
        plan.ask(dice.goal("category", x=name))
    for control in chosen:
        if control.options:
            plan.ask(forms.choose(plan, control, dice.choice(("sort", "sort", "choose"))) + inside)
        else:
            label = (
                control.label if dice.chance(0.7) else control.label.replace(" only", "").lower() + " items"
            )
            plan.ask(dice.goal(dice.choice(("tick", "filter")), x=plan.mention(label)) + inside)
            plan.click(control)
        inside = ""
    if apply:
        plan.click(apply, Screen(f"{listing.path}?filtered=1", listing.title, listing.lines))
    if dice.chance(0.15):
        item = dice.choice(site.items[category])
        plan.ask(dice.goal("item", x=_named(plan, item)))
        plan.click(item.link, site.detail(item, [], Node("button", site.button_label)))


def reveal(plan: Plan) -> None:
    site, dice = plan.site, plan.dice
    topics = [Node("button", label, expanded=False) for label in dice.some(WORDING["labels"]["topics"], 3, 6)]
    screen, topic = site.screen(site.help.label, [[topic] for topic in topics]), dice.choice(topics)
    if dice.chance(0.5):
        plan.start = screen
    else:
        plan.ask(dice.goal("page", x=plan.mention(site.help.label)))
        plan.click(site.help, screen)
    plan.ask(dice.goal("reveal", x=plan.mention(topic.label)))
    plan.then(lambda walk: walk.click(topic, effect=lambda: setattr(topic, "expanded", True)))


def missing_item(plan: Plan) -> None:
    item = _some_items(plan, 1)[0]
    plan.start, plan.ending = plan.home([], without=item.category), Operation.BLOCKED
    plan.ask(plan.dice.goal("item", x=_named(plan, item)))
    plan.then(lambda walk: walk.scan())
    _search(plan, plan.spelling(item.name), [])


_ERRANDS: dict[Callable[[Plan], None], float] = {
    open_item: 15,
    press_in_row: 16,
    press_on_item: 9,
    open_category: 5,
    open_page: 10,
    search: 8,
    refine: 11,
    reveal: 4,
    missing_item: 0.7,
    forms.fill_in: 24,
    forms.change_one: 5,
    forms.in_stages: 3,
    forms.subscribe: 3,
    records.act_on_row: 9,
    records.add_or_tick: 6,
    records.turn_page: 2,
    records.add_several: 3,
    records.edit_row: 6,
    records.sort_or_filter: 5,
    records.by_other_column: 4,
    by_rank: 8,
    multi_page_goals.check_out: 6,
    multi_page_goals.drill_down: 8,
    multi_page_goals.look_up: 5,
    multi_page_goals.act_within: 10,
    controls.answer_dialog: 4,
    controls.press_often: 3,
    controls.press_once: 5,
    controls.set_boxes: 8,
    controls.set_alone: 5,
    controls.pick_suggestion: 5,
    controls.copy_code: 2,
}
