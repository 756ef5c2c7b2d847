"""This module makes goals on made-up sites, each with the teacher's way to it."""

from collections.abc import Callable, Iterator

from stepscope.data import Json
from stepscope.kinds.browser.page import Operation
from stepscope_adapters.models.local.train.examples import Example
from train_local import controls, forms, multi_page_goals, records
from train_local.plan import GoalPlan
from train_local.screens import Line, Node, TextScreen
from train_local.site import CatalogueItem
from train_local.wording import WORDING, Rng


def examples(seeds: range) -> Iterator[Example]:
    for seed in seeds:
        plan = GoalPlan(Rng(seed))
        plan.rng.choices(list(_ERRANDS), list(_ERRANDS.values()))[0](plan)
        multi_page_goals.lead_up(plan)
        yield from plan.walk()


def _controls(plan: GoalPlan) -> Line:
    """A listing's sort order and filters."""
    rng = plan.rng
    boxes = [Node("checkbox", label, checked=False) for label in rng.some(WORDING["labels"]["filters"], 1, 3)]
    return [plan.site.dropdown(next(iter(WORDING["dropdowns"]))), *boxes][:: rng.choice((1, -1))]


def _category(plan: GoalPlan, category: str, controls: Line | None = None) -> TextScreen:
    controls = controls or (_controls(plan) if plan.rng.chance(0.4) else [])
    return plan.site.listing(category, plan.site.items[category], controls)


def _search(plan: GoalPlan, query: str, found: list[CatalogueItem]) -> None:
    site, rng = plan.site, plan.rng
    heading = rng.say("Search|Search results|Results for {x}|Search: {x}", x=query)
    results = site.listing(heading, found, [], f"/search?q={query}")
    if rng.chance(0.3):
        results.lines[0] = [Node(**vars(node)) if node is site.search else node for node in site.header]
    plan.type(site.search, query)
    plan.submit(site.search_button, results, enter=not site.search_button)


def _reach(plan: GoalPlan, items: list[CatalogueItem], clause: str) -> None:
    """Get to a listing with `items`, all of one category, and ask for `clause` there."""
    site, rng, item = plan.site, plan.rng, items[0]
    listing, link = _category(plan, item.category), site.categories[item.category]
    routes = {"here": 3, "home": 4, "category": 5, "search": 3, "paged": 1.5, "unsaid": 1.5, "shop": 1}
    route = rng.choices(list(routes), list(routes.values()))[0]
    if route in ("here", "paged"):
        plan.start = listing
    if route == "home":
        plan.start = plan.home(items)
    elif route == "category":
        plan.start = plan.home([], without=item.category if rng.chance(0.6) else None)
        plan.click(link, listing)
        name = plan.mention(item.category)
        inside = rng.goal("inside", x=name)
        plan.ask(
            *rng.choice(
                ([rng.goal("category", x=name), clause], [f"{clause} {inside}"], [f"{inside}, {clause}"])
            )
        )
        return
    elif route == "search":
        query = rng.choice((item.noun.lower(), item.noun.lower(), item.name))
        found = [other for other in site.items[item.category] if other.noun == item.noun or other in items]
        plan.start = plan.home([], without=item.category)
        plan.ask(rng.goal("search", x=plan.quote(query)))
        _search(plan, query, found)
    elif route == "paged":
        others = [other for other in site.items[item.category] if other not in items]
        more = Node(rng.choice(("link", "button")), rng.label("next"))
        pages = [site.listing(item.category, others[::step], []) for step in (1, -1)[: rng.randint(1, 2)]]
        numbers = [Node("link", number) for number in rng.choice(("", "12", "123"))]
        plan.start = pages[0]
        for page, following in zip(pages, [*pages[1:], site.listing(item.category, items, [])], strict=True):
            page.lines.insert(3 + sum(len(other.lines) for other in others), [*numbers, more])
            plan.click(more, following)
    elif route == "shop":
        shop = Node("link", rng.label("shop"))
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


def _some_items(plan: GoalPlan, count: int) -> list[CatalogueItem]:
    stock = plan.rng.choice(list(plan.site.items.values()))
    return sorted(plan.rng.sample(stock, min(count, len(stock))), key=stock.index)


def _named(plan: GoalPlan, item: CatalogueItem) -> str:
    article = "" if item.name.startswith(("The ", "A ")) else plan.rng.choice(("", "the "))
    return article + plan.mention(item.name) + (f" by {item.maker}" if plan.rng.chance(0.08) else "")


def _pressing(plan: GoalPlan, what: str) -> str:
    site = plan.site
    return plan.rng.say(site.action["goal"], x=what, c=site.cart_word, b=site.button_label.lower())


def _press(plan: GoalPlan, button: Node, name: str) -> None:
    site, rng = plan.site, plan.rng
    notice = rng.say("|{x} added.|Added to your {c}|Done.|Saved {x}", x=name, c=site.cart_word)
    removes, relabels = site.button_label in ("Remove", "Delete"), rng.chance(0.15)

    def effect(screen: TextScreen) -> None:
        site.cart.label = site.cart.label.replace("1", "2").replace("0", "1")
        screen.lines[1] = [*screen.lines[1], Node("text", notice)]
        if removes:
            screen.lines = [line for line in screen.lines if button not in line]
        elif relabels:
            button.label = "Added"

    plan.then(lambda walk: walk.click(button, effect=lambda: effect(walk.window.screen)))


def open_item(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    item = _some_items(plan, 1)[0]
    _reach(plan, [item], rng.goal("item", x=_named(plan, item)))
    tabs = [Node("tab", label, selected=False) for label in rng.some(WORDING["labels"]["tabs"], 2, 3)]
    tabs[0].selected = True
    controls = tabs if rng.chance(0.25) else [site.dropdown("Size")] if rng.chance(0.3) else []
    plan.click(item.link, site.detail(item, controls, Node("button", site.button_label, item.name)))
    if controls is tabs and rng.chance(0.6):

        def switch() -> None:
            tabs[0].selected, tabs[-1].selected = False, True

        plan.ask(rng.goal("tab", x=plan.mention(tabs[-1].label)))
        plan.then(lambda walk: walk.click(tabs[-1], effect=switch))


def press_in_row(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    if not site.row_buttons:
        press_on_item(plan)
        return
    items = _some_items(plan, rng.choice((1, 1, 1, 2)))
    _reach(plan, items, _pressing(plan, " and ".join(_named(plan, item) for item in items)))
    for item in items:
        _press(plan, item.button, item.name)
    if rng.chance(0.25):
        plan.ask(rng.goal("cart", x=site.cart_word))
        rows = [[Node("link", item.name), Node("button", "Remove", item.name)] for item in items]
        plan.click(site.cart, site.screen(f"Your {site.cart_word}", [*rows, [Node("button", "Checkout")]]))


def press_on_item(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    item = _some_items(plan, 1)[0]
    dropdowns = [
        site.dropdown(labels) for labels in rng.sample(("Size", "Colour|Color|Finish"), rng.randint(0, 2))
    ]
    count = Node(
        "spinbutton", rng.say("Quantity|Quantity|Copies|Packs|Places"), input_type="number", value="1"
    )
    button = Node("button", site.button_label, item.name)
    screen = site.detail(item, [*dropdowns, *([count] if rng.chance(0.5) else [])], button)
    stepwise, starts_there = site.row_buttons or rng.chance(0.4), rng.chance(0.3)
    if starts_there:
        plan.start = screen
    else:
        name = _named(plan, item)
        _reach(plan, [item], rng.goal("item", x=name) if stepwise else _pressing(plan, name))
        plan.click(item.link, screen)
    for dropdown in dropdowns:
        if rng.chance(0.6):
            plan.ask(forms.choose(plan, dropdown))
    what = _named(plan, item) if starts_there and rng.chance(0.6) else "it"
    if screen.line_of(count) and rng.chance(0.6):
        plan.type(count, amount := str(rng.randint(2, 9)))
        if (stepwise or starts_there) and rng.chance(0.5):
            what = rng.goal("amount", v=amount, x=what) if what != "it" else f"{amount} {count.label.lower()}"
        else:
            plan.ask(rng.goal("fill", l=count.label.lower(), v=amount))
    if stepwise or starts_there:
        plan.ask(_pressing(plan, what))
    _press(plan, button, item.name)


def by_rank(plan: GoalPlan) -> None:
    """The third item of a listing, or the cheapest."""
    site, rng = plan.site, plan.rng
    category = rng.choice(list(site.categories))
    items = site.items[category] = site.items[category][: rng.randint(3, 5)]
    if site.priced and rng.chance(0.6):
        rank = rng.choice(("cheapest", "dearest", "best") if site.rated else ("cheapest", "dearest"))
        item = max(items, key=lambda i: {"cheapest": -i.price, "dearest": i.price, "best": i.stars}[rank])
        what = rng.goal(rank, n=rng.label("thing"))
    else:
        place = rng.choice((0, 0, 1, min(2, len(items) - 1), -1))
        item, what = items[place], f"the {rng.say(WORDING['places'][place])} {rng.label('thing')}"
    listing, pressing = _category(plan, category), site.row_buttons and rng.chance(0.4)
    clause = _pressing(plan, what) if pressing else rng.goal("item", x=what)
    if rng.chance(0.4):
        plan.start = listing
        plan.ask(clause)
    else:
        name = plan.mention(category)
        plan.ask(
            *rng.choice(([rng.goal("category", x=name), clause], [f"{clause} {rng.goal('inside', x=name)}"]))
        )
        plan.click(site.categories[category], listing)
    if pressing:
        _press(plan, item.button, item.name)
    else:
        plan.click(item.link, site.detail(item, [], Node("button", site.button_label, item.name)))


def open_category(plan: GoalPlan) -> None:
    category = plan.rng.choice(list(plan.site.categories))
    plan.ask(plan.rng.goal("category", x=plan.mention(category)))
    plan.click(plan.site.categories[category], _category(plan, category))


def _fold_away(plan: GoalPlan, link: Node) -> None:
    """Move `link` into a menu that must be opened first."""
    site, menu = plan.site, Node("button", plan.rng.label("menu"), expanded=False)
    (site.header if link in site.header else site.footer).remove(link)
    site.header.append(menu)

    def unfold() -> None:
        menu.expanded = True
        site.header.append(link)

    plan.then(lambda walk: walk.click(menu, effect=unfold))


def open_page(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    links: list[tuple[Node, Json]] = [*site.pages, *site.pages, *site.forms, (site.cart, {})]
    link, page = rng.choice(links)
    if link is not site.cart and rng.chance(0.2):
        _fold_away(plan, link)
    name = rng.say(page["said"]) if "said" in page and rng.chance(0.3) else plan.mention(link.label)
    clause = rng.goal("cart", x=site.cart_word) if link is site.cart else rng.goal("page", x=name)
    plan.ask(rng.goal("footer", x=clause) if link in site.footer and rng.chance(0.4) else clause)
    plan.click(
        link, forms.build(plan, link.label, page).screen if "fields" in page else site.article(link.label)
    )


def search(plan: GoalPlan) -> None:
    item = _some_items(plan, 1)[0]
    query = plan.rng.choice((item.noun.lower(), item.name.lower(), item.name, item.name.split()[-1]))
    plan.ask(plan.rng.goal("search", x=plan.quote(query)))
    found = [other for other in plan.site.items[item.category] if query.lower() in other.name.lower()]
    _search(plan, query, found)
    if plan.rng.chance(0.2):
        plan.ask(plan.rng.goal("result"))
        plan.click(found[0].link, plan.site.detail(found[0], [], Node("button", plan.site.button_label)))


def refine(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    category, controls = rng.choice(list(site.categories)), _controls(plan)
    chosen = rng.sample(controls, rng.choice((1, 1, 2)))
    apply = Node("button", rng.label("apply")) if rng.chance(0.4) else None
    listing = _category(plan, category, [*controls, *filter(None, [apply])])
    name, inside = plan.mention(category), ""
    if rng.chance(0.5):
        plan.start = listing
    else:
        plan.click(site.categories[category], listing)
    if rng.chance(0.5):
        inside = " " + rng.goal("inside", x=name)
    elif plan.start is not listing:
        plan.ask(rng.goal("category", x=name))
    for control in chosen:
        if control.options:
            plan.ask(forms.choose(plan, control, rng.choice(("sort", "sort", "choose"))) + inside)
        else:
            label = (
                control.label if rng.chance(0.7) else control.label.replace(" only", "").lower() + " items"
            )
            plan.ask(rng.goal(rng.choice(("tick", "filter")), x=plan.mention(label)) + inside)
            plan.click(control)
        inside = ""
    if apply:
        plan.click(apply, TextScreen(f"{listing.path}?filtered=1", listing.title, listing.lines))
    if rng.chance(0.15):
        item = rng.choice(site.items[category])
        plan.ask(rng.goal("item", x=_named(plan, item)))
        plan.click(item.link, site.detail(item, [], Node("button", site.button_label)))


def reveal(plan: GoalPlan) -> None:
    site, rng = plan.site, plan.rng
    topics = [Node("button", label, expanded=False) for label in rng.some(WORDING["labels"]["topics"], 3, 6)]
    screen, topic = site.screen(site.help.label, [[topic] for topic in topics]), rng.choice(topics)
    if rng.chance(0.5):
        plan.start = screen
    else:
        plan.ask(rng.goal("page", x=plan.mention(site.help.label)))
        plan.click(site.help, screen)
    plan.ask(rng.goal("reveal", x=plan.mention(topic.label)))
    plan.then(lambda walk: walk.click(topic, effect=lambda: setattr(topic, "expanded", True)))


def missing_item(plan: GoalPlan) -> None:
    item = _some_items(plan, 1)[0]
    plan.start, plan.ending = plan.home([], without=item.category), Operation.BLOCKED
    plan.ask(plan.rng.goal("item", x=_named(plan, item)))
    plan.then(lambda walk: walk.scan())
    _search(plan, plan.spelling(item.name), [])


_ERRANDS: dict[Callable[[GoalPlan], None], float] = {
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
