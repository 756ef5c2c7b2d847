"""Decides whether an identifier means the quantity that a feature's term stands for.

A compound names what its last word says: `airDrag` is a drag, and `dragHandle` is a handle. So the words
after a term must leave it a quantity, and no word may belong to the page's interface.
"""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate, takewhile

# A word is digits, an acronym up to the capital that starts the next word, a plain word, or letters of
# another script.
_WORD = re.compile(r"\d+|[A-Z]+(?![a-zß-ÿ])|[A-Z]?[a-zß-ÿ]+|[^\W\d_A-Za-z]+")


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These words name a measure, a part or a state of a quantity.
_QUANTITY = _listed("""
    force acceleration accel acc impulse torque moment pressure energy power field pull push thrust weight
    mass volume vol area depth density momentum speed velocity vel steer steering
    coefficient coeff coef constant const factor fac multiplier mult mul gain rate ratio fraction frac
    percent percentage pct portion proportion part share strength magnitude mag intensity amount amt level
    value val param parameter term effect influence contribution component comp scale scalar loss decay
    limit threshold thresh cutoff vector vec dir direction unit norm normalized sum total net avg average mean
    square squared sq sqr cube cubed inv inverse abs dot prime linear lin quadratic quad angular
    horizontal vertical tangential radial normal up down upward downward
    min max initial init current cur curr now new next old prev previous last mid half final
    eq equilibrium rest eff effective base default raw scaled clamped rad radians deg degrees si kg ms px
    pixels meters metres newtons mps pps au sim vx vy vz ax ay az fx fy fz wt dt step heading
    deceleration decel efficiency retention retained reduction damp dampening central solar
    air water fluid liquid ground floor wall surface earth sun moon body object obj particle
    damping friction resistance behavior behaviour rule fn func model calc
    applied computed calculated exerted resultant combined accumulated weighted limited capped smoothed
    relative rel absolute actual desired natural critical static kinetic dynamic rolling sliding viscous
    local global world physical phys real true exact approx estimate est instant instantaneous terminal
    ang rot rotational translational lateral transverse parallel perp perpendicular tangent tan axial
    mu nu rho eta zeta beta gamma alpha lambda theta omega phi cd xy xyz xx yy zz dx dy dz dv
    sec secs second seconds frame tick meter metre newton joules grams kgs cm mm km liters litres
    degree radian coefficent coefs koeff konst modifier mod scaling scaler product prod accum accumulator vect
    derivative deriv ddot gradient potential work stiffness viscosity inertia buoyancy gravity resist
    liq oil atmosphere atm aero aerodynamic hydro hydrodynamic medium pivot hinge ceiling bottom
    contact impact tmp temp pred predicted guess zero orig original before after pre post
""")
# A pointer's drag has these too, so they do not make `drag` a force.
_GEOMETRY = _listed("""
    distance dist radius range length len height angle delta diff change correction displacement disp
""")
_OF_A_DRAG = _GEOMETRY | _listed("""
    speed velocity vel vx vy dir direction heading threshold area last prev previous current step
    body object obj particle block ball bob dx dy dz xy orig original pivot
""")
# In `massOfStar`, the compound ends before these.
_PREPOSITIONS = _listed("of to on from in at per for by due under between with")
_INTERFACE = _listed("""
    label labels lbl text txt caption title legend tooltip font icon sprite img image logo badge
    color colour hue opacity style css border shadow blur glow stroke margin padding
    button btn slider knob handle thumb checkbox toggle menu panel hud ui gui widget dom div elem
    camera zoom window canvas card row corner info bg
    arrow bar gauge chart graph plot readout indicator marker
    mouse pointer cursor touch click hover scroll wheel drop event evt listener handler
    draw render paint show hide display
""")
# These are things of the world where the prompt speaks of them.
_ALSO_THINGS = _listed("wheel drop bar arrow card window camera marker handle knob")
# As in `Fdrag` and `kdamp`: a force, a constant, a coefficient, an acceleration, a mass or a volume.
_SYMBOLS = frozenset("fkcamv")
_AXES = frozenset("xyz")
_SHORTEST_STEM = 3
# These make `drag` a gesture, as in `isDrag`, `onDrag` and `startDrag`. `startAngle` is still an angle.
_ASKS = _listed("is has can should use enable disable on")
_BODIES = _listed("bird boid dot ball bob planet star sun body")
# Before these terms, such a word makes them something else: a gesture, a line's width, a size or a count.
_OTHER_SENSE = {
    "drag": _listed("start begin end stop cancel do move last user"),
    "weight": _listed("line outline frame"),
    "separation": _listed("line grid"),
    "sep": _listed("line grid"),
    "align": _listed("grid vertical horizontal"),
    "radius": _BODIES,
    "r": _BODIES,
    "bounce": _listed("num last"),
}
_CONTROLS = _listed("slider input range control ctrl field el elem element")


def words(name: str) -> list[str]:
    """`maxRGBValue_2` is max, rgb, value, 2."""
    return [word.casefold() for word in _WORD.findall(name)]


def holds(identifier: str, term: str) -> bool:
    """Whether adjacent words of `identifier` spell `term`: `F_b` is in `netFb`, `drag` not in `dragon`."""
    return any(_around(_words_around(identifier, term), term))


def means(identifier: str, term: str, subject: Collection[str] = (), *, control: bool = False) -> bool:
    """Whether `identifier` names the quantity itself: `dragForce` does, and `dragStartX` does not.

    `subject` has further words that may follow the term, as `star` does in `massStar`. A `control` is an
    input whose value is read, so that `dragSlider` stands for the drag.
    """
    parts = _words_around(identifier, term)
    while control and len(parts) > 1 and parts[-1] in _CONTROLS and not holds(term, parts[-1]):
        parts.pop()
    return any(_is_quantity(before, term, after, subject) for before, after in _around(parts, term))


def _words_around(identifier: str, term: str) -> list[str]:
    """The identifier's words, where a plural counts as the term and `dragforce` as two words."""
    stem = "".join(words(term))
    return [part for word in words(identifier) for part in _split(word, stem)]


def _split(word: str, stem: str) -> list[str]:
    if len(stem) < _SHORTEST_STEM:
        return [word]
    if word in (f"{stem}s", f"{stem}es" if stem.endswith("s") else "", f"{stem.removesuffix('y')}ies"):
        return [stem]
    before, found, after = word.partition(stem)
    # A short word could be the start of any other, as `on` is in `dragon`.
    fits_before = not before or before in _SYMBOLS or (len(before) > 2 and _is_known(before, _BODIES))
    fits_after = not after or after in _AXES or (len(after) > 2 and _is_known(after, ()))
    return list(filter(None, (before, stem, after))) if found and fits_before and fits_after else [word]


def _around(parts: list[str], term: str) -> Iterator[tuple[list[str], list[str]]]:
    """The words before and after each place where `term` is spelled."""
    spelled, wanted = "".join(parts), "".join(words(term))
    edges = {edge: n for n, edge in enumerate(accumulate(map(len, parts), initial=0))}
    for edge, n in edges.items():
        if spelled.startswith(wanted, edge) and edge + len(wanted) in edges:
            yield parts[:n], parts[edges[edge + len(wanted)] :]


def _is_quantity(before: list[str], term: str, after: list[str], subject: Collection[str]) -> bool:
    interface = _INTERFACE - {word for word in _ALSO_THINGS if word in subject or f"{word}s" in subject}
    if interface.intersection(before + after) or _ASKS.intersection(before[:1]):
        return False
    head = list(takewhile(lambda word: word not in _PREPOSITIONS, after))
    if not _OTHER_SENSE.get(" ".join(words(term)), frozenset()).isdisjoint(before):
        return False
    if words(term) == ["drag"] and _OF_A_DRAG.intersection(head):
        return False
    # One letter or a number is an axis or an index.
    return all(len(word) == 1 or word.isdigit() or _is_known(word, subject) for word in head)


def _is_known(word: str, subject: Collection[str]) -> bool:
    forms = {word, word.removesuffix("s"), f"{word}s"}
    return any(form in known for form in forms for known in (_QUANTITY, _GEOMETRY, subject))
