"""This module builds a made-up small site: a catalogue, forms and pages of prose, in a random layout."""

import re
from dataclasses import dataclass

from stepscope.data import Json
from train_local.screens import Line, Node, TextScreen
from train_local.wording import WORDING, Rng


@dataclass(eq=False)
class CatalogueItem:
    name: str
    noun: str
    maker: str
    category: str
    link: Node
    button: Node
    lines: list[Line]
    price: int
    stars: float


class MadeUpSite:
    def __init__(self, rng: Rng) -> None:
        self.rng = rng
        self.brand = rng.say(WORDING["brands"])
        self.cart_word = rng.label("cart").lower()
        self.action: Json = rng.choices(WORDING["buttons"], (6, 1, 2, 1))[0]
        self.button_label = rng.say(self.action["label"], c=self.cart_word)
        self._title = rng.say(
            "{x} · {b}|{x} - {b}|{x} - {b}|{b}: {x}|{x}|{b}|{b}|{b}|", x="{x}", b=self.brand
        )
        self._slugs = rng.chance(0.6)
        self._view = rng.label("view") if rng.chance(0.15) else None
        self._named_buttons = rng.chance(0.15)
        self._cards = rng.chance(0.1)
        self._naming = rng.choice(WORDING["names"])
        self._row = rng.choice(("{x}", "{x} {p}", "{x} {p} {c}", "{x} {m} {p}", "{c} {x} by {m} {s} {p}"))
        self.priced = "{p}" in self._row and not self._cards
        self.rated = rng.chance(0.3)
        self._currency = rng.choice("$£€")
        self._roomy = rng.chance(0.5)
        self.sparse = rng.chance(0.3)
        """Few items, and little in the header and footer that the goal does not need."""
        self.row_buttons = rng.chance(0.7)

        theme = rng.choice(list(WORDING["themes"].values()))
        self.items = {category: self._stock(category, nouns) for category, nouns in theme.items()}
        self.categories = {category: Node("link", category) for category in theme}
        self.pages = [
            (Node("link", rng.say(page["label"])), page) for page in rng.sample(WORDING["pages"], 4)
        ]
        self.forms = [
            (Node("link", rng.say(form["label"])), form)
            for form in rng.sample(WORDING["forms"], rng.randint(2, 3))
        ]
        self.help = Node("link", rng.label("help"))
        self.cart = Node("link", self.cart_word.title() + rng.say("| (0)| 0"))
        kind = rng.choice((("searchbox", "search"), ("textbox", "text")))
        self.search = Node(kind[0], rng.label("search"), input_type=kind[1], value="")
        self.search_button = Node("button", rng.label("search_button")) if rng.chance(0.65) else None

        self.header: Line = [Node("link", rng.choice((self.brand, "Home")))]
        self.footer: Line = []
        self._categories_in_header = rng.chance(0.7)
        self.header += self.categories.values() if self._categories_in_header else []
        for link in [self.help, *(link for link, _ in self.forms + self.pages)]:
            in_header = rng.chance(0.25 if any(link is page for page, _ in self.pages) else 0.75)
            (self.header if in_header else self.footer).append(link)
        self.header += [self.search, *filter(None, [self.search_button])]
        self.header += [Node("button", rng.say("Notifications|New|Toggle theme"))] * rng.chance(0.2)
        self.header.insert(rng.choice((-2, len(self.header), len(self.header))), self.cart)
        self._footer_lines = [self.prose(), self.footer]
        self.signup: tuple[Node, Node] | None = None
        if rng.chance(0.25):
            email = Node(
                "textbox", rng.say(WORDING["fields"]["email"]["label"]), input_type="email", value=""
            )
            self.signup = (email, Node("button", rng.say("Subscribe|Sign up|Join")))
            self._footer_lines.insert(0, [Node("text", "Newsletter"), *self.signup])

    def _stock(self, category: str, nouns: str) -> list[CatalogueItem]:
        rng, items = self.rng, {}
        adjectives = rng.some(WORDING["adjectives"], 5, 9)
        for _ in range(rng.randint(2, 4) if self.sparse else rng.randint(4, 10)):
            noun = rng.say(nouns)
            name = rng.say(self._naming, a=rng.choice(adjectives), n=noun)
            name = name.capitalize() if self._roomy and self._slugs else name
            cents, stars = rng.randint(300, 9000), rng.randint(10, 50) / 10
            price = f"{self._currency}{cents / 100:.2f}" + (f" {stars} stars" if self.rated else "")
            maker = rng.say("{person} {surname}")
            row = rng.say(self._row, x=name, p=price, c=category, m=maker, s=rng.say(WORDING["prose"]))
            link = Node("link", self._view or (row if self._cards else name), row)
            label = self.button_label
            button = Node("button", f"{label}: {name}" if self._named_buttons else label, row)
            line = [Node("text", name)] if self._view else []
            line += [link, Node("text", row.replace(name, "")), *([button] if self.row_buttons else [])]
            items[name] = CatalogueItem(
                name, noun, maker, category, link, button, [line, []] if self._roomy else [line], cents, stars
            )
        return list(items.values())

    def prose(self) -> Line:
        return [Node("text", self.rng.say(WORDING["prose"]))]

    def screen(self, heading: str, body: list[Line], path: str | None = None) -> TextScreen:
        slug = re.sub(r"\W+", "-", heading.lower()) if self._slugs else f"page?id={len(heading)}"
        lines = [self.header, [Node("text", heading)], *body, *self._footer_lines]
        return TextScreen(path or f"/{slug}", self._title.replace("{x}", heading), lines)

    def article(self, heading: str) -> TextScreen:
        prose = [self.prose() for _ in range(self.rng.choice((1, 2, 4, 14)))]
        return self.screen(heading, [*self.bystanders(), *prose])

    def bystanders(self) -> list[Line]:
        """Now and then, a form that has nothing to do with the goal."""
        rng, lines = self.rng, []
        if rng.chance(0.3):
            for label in rng.some(WORDING["labels"]["bystanders"], 1, 3):
                lines.append([Node("textbox", label, input_type="text", value="")])
            lines.append(
                [
                    self.dropdown(rng.choice(("Language", "Currency"))),
                    Node("button", rng.say("Go|Check|Calculate|Find")),
                ]
            )
        return lines

    def listing(
        self, heading: str, items: list[CatalogueItem], controls: Line, path: str | None = None
    ) -> TextScreen:
        rows = [line for item in items for line in item.lines]
        return self.screen(heading, [controls, *rows], path)

    def home(self, featured: list[CatalogueItem], controls: Line) -> TextScreen:
        links = [] if self._categories_in_header else list(self.categories.values())
        screen = self.listing(self.rng.choice(("Home", self.brand)), featured, controls, "/")
        screen.lines[2:2] = [self.prose(), links, *self.bystanders()]
        return screen

    def detail(self, item: CatalogueItem, controls: list[Node], button: Node) -> TextScreen:
        others = [other for other in self.items[item.category] if other is not item]
        related = [line for other in others[: self.rng.choice((0, 0, 3))] for line in other.lines]
        crumbs = [Node("link", self.rng.say("{x}|Back to {x}|Back", x=item.category))]
        crumbs = crumbs if self.rng.chance(0.6) else []
        body = [crumbs, self.prose(), *([control] for control in controls), [button], self.prose(), *related]
        return self.screen(item.name, body)

    def field(self, kind: str) -> Node:
        field = WORDING["fields"][kind]
        role = "spinbutton" if field.get("type") == "number" else "textbox"
        return Node(role, self.rng.say(field["label"]), input_type=field.get("type", "text"), value="")

    def dropdown(self, labels: str) -> Node:
        entries = self.rng.some(WORDING["dropdowns"][labels], 3, 6)
        entries = [self.rng.say("Choose…|Please select|All"), *entries] if self.rng.chance(0.3) else entries
        return Node("combobox", self.rng.say(labels), value=entries[0], options=entries)
