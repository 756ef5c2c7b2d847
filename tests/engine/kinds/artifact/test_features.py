import pytest

from stepscope.kinds.artifact import grader, terms
from stepscope.kinds.artifact.runner import RenderResult
from stepscope.kinds.artifact.task import ArtifactTask


def task(pass_score=2, **features):
    return ArtifactTask(id="t", kind="artifact", prompt="p", features=features, pass_score=pass_score)


def points(page):
    (check,) = grader.feature_checks(task(drag=["resistance", "drag"]), page.encode())
    return check.points


@pytest.mark.parametrize(
    ("term", "matches", "others"),
    [
        (
            "drag",
            "drag dragForce air_drag DRAG_K airDrag2 #drag $drag XYDrag",
            "dragon dragging hydrag ondrag",
        ),
        ("F_b", "F_b Fb f_b netFb F_b_max", "F b F_buoy offBalance F_x_b"),
        ("air resistance", "airResistance AIR_RESISTANCE maxAirResistance", "air resistance fairResistance"),
        ("θ", "θ dθ θ0 θDot", "theta φ"),
        ("Größe", "größe maxGröße", "gr"),
    ],
)
def test_a_term_is_whole_words_of_an_identifier(term, matches, others):
    assert [name for name in f"{matches} {others}".split() if terms.holds(name, term)] == matches.split()


@pytest.mark.parametrize(
    ("term", "quantities", "others"),
    [
        (
            "drag",
            "drag airDrag DRAG_COEFF dragForceY dragX dragMag linearDrag applyDrag dragOnBlock drag2"
            " dragForces dragFx dragDecel",
            "dragStartX dragOffset dragHandle dragTarget dragDistance dragDeltaX dragEnd dragState dragIndex"
            " mouseDrag isDrag onDrag startDrag handleDrag dragAndDrop dragVelocity lastDragX dragThreshold"
            " dragBlock canvasDrag userDrag dragVx",
        ),
        (
            "gravity",
            "GRAVITY gravityY gravityAccel forceOfGravity gravityStrength computeGravity gravityBlock",
            "gravityLabelY labelGravityY gravityTextX gravityIconSize gravityColor drawGravity showGravity"
            " gravityArrowLength gravitySliderY gravityRow gravityPosX gravityTop gravityOnLabel",
        ),
        (
            "weight",
            "blockWeight weightForce weightNewtons",
            "fontWeight strokeWeight weightBadgeX lineWeight",
        ),
        ("bounce", "bounceRetention BOUNCE_DAMPENING", "bounceCount lastBounce"),
        ("radius", "viewRadius", "birdRadius cornerRadius"),
        ("submerged", "submergedVolume submergedHeight fractionSubmerged", "submergedColor submergedTimer"),
        ("angle", "startAngle angleRad angle0 maxAngle", "angleLabel hueAngle angleDialSize"),
        ("mass", "sunMass massOfStar mass_kg massA", "massLegendY massCaption"),
        ("distance", "distanceSq distanceToStar", "scrollDistance distanceBarWidth"),
        ("separation", "separationWeight SEPARATION_RADIUS separationDist", "labelSeparation"),
        ("label", "label labelX", "labelColor"),
        ("drag", "Fdrag dragforce DRAGCOEFF airdrag dragCd dragApplied dragRotational", "dragDx dragOrig"),
        ("mass", "masses sunmass massKgs", "massesLabel wheelMass"),
        ("velocity", "velocities velocityx velocityXY velocityTangent", "velocitiesChart"),
    ],
)
def test_a_name_must_mean_the_quantity(term, quantities, others):
    names = f"{quantities} {others}".split()
    assert all(terms.holds(name, term) for name in names)
    assert [name for name in names if terms.means(name, term, {"block"})] == quantities.split()


@pytest.mark.parametrize(
    "code",
    [
        "onmousedown = e => { dragStartX = e.clientX }; x = at - dragStartX",
        "let dragX = 0; onmousedown = e => { dragX = e.clientX - left }; x = dragX + 4",
        "let drag = null; onpointerdown = e => { drag = { x: e.offsetX } }; x = at - drag.x",
        "let drag = 0; onmousemove = e => { drag += e.movementX }; x = drag * 2",
        "x = dragSlider.offsetLeft + 4",
        "function drawDrag() { line(x + 4) } drawDrag()",
    ],
)
def test_no_points_for_a_name_that_means_something_else(code):
    (check,) = grader.feature_checks(task(drag=["drag"]), f"<script>{code}</script>".encode())
    assert check.points == 0 and "mean something else hold a term: dra" in check.detail


def test_a_word_of_the_interface_is_a_thing_where_the_prompt_names_it():
    assert terms.means("wheelMass", "mass", {"wheels"}) and not terms.means("massLabel", "mass", {"label"})


def test_the_prompts_words_and_a_longer_term_widen_what_counts():
    def given(prompt, term):
        graded = ArtifactTask(id="t", kind="artifact", prompt=prompt, features={"m": [term]}, pass_score=2)
        return grader.feature_checks(graded, b"<script>a = f / massComet</script>")[0].points

    assert (given("A star", "mass"), given("Comets", "mass"), given("A star", "mass comet")) == (0, 2, 2)


@pytest.mark.parametrize(
    "code",
    [
        "v -= drag * v",
        "let drag = 0.5; onmousemove = e => { drag = e.clientY / 900 }; v *= drag",
        "let drag = 0; onmouseup = e => { drag = e.movementX }; drag += k * v",
        "v *= this.params.drag",
        "function applyDrag(b) { b.v.mult(0.99) } applyDrag(ball)",
        "const net = [weight, drag].reduce((a, b) => a + b)",
        "for (const force of [weight, drag]) ay += force",
        "v = +(v * drag).toFixed(3)",
        "a = -(dragForce) / m",
        "drag += 1",
        "a = Math.max(0, drag)",
        "if (drag > limit) stop()",
        "a = computeDrag(v) / m",
        "a = (wet ? drag : 0) * v",
        "a = parseFloat(dragSlider.value) * v",
        "label = `${drag * v} N`",
        "const dragForce = -k * v; body.push(dragForce)",
        "const drag = { x: -k * vx }; body.push(drag)",
        "function applyDrag(b) { b.v *= 0.99 } applyDrag(ball)",
        "const applyDrag = b => { b.v *= 0.99 }; balls.forEach(applyDrag)",
        "const k = drag; const c = k; v *= c",
        "const { drag: k } = options; v *= k",
        "function slow(b, k = 1) { b.v *= k } slow(ball, drag)",
        "class Ball { constructor(k) { this.k = k } step() { v *= this.k } } new Ball(drag)",
        "function k() { return drag } v *= k()",
        "class Ball { #drag = 1; step() { v *= this.#drag } }",
        "v *= airResistance",
        "function slow() { v *= drag } const step = () => slow(); requestAnimationFrame(step)",
        "function step() { v *= drag } setInterval('step()', 20)",
        "function step1() { v *= drag } window['step' + 1]()",
        "a = " + "(" * 3000 + "drag" + ")" * 3000 + " * v",
    ],
    ids=lambda code: code[:50],
)
def test_two_points_for_taking_part_in_a_computation(code):
    assert points(f"<script>{code}</script>") == 2


@pytest.mark.parametrize(
    "code",
    [
        "let drag",
        "const drag = -0.5",
        "const dragForce = k * v",
        "let drag; drag = k * v",
        "this.drag = k * v",
        "const drag = 0.5; console.log(drag)",
        "const options = { drag: 0.5, mass: 2 * 3 }; use(options)",
        "function applyDrag(b) { b.v *= 0.99 }",
        "function drag() {} drag()",
        "function step() { v -= drag * v; requestAnimationFrame(step) } // step()",
        "const drag = 0.5; function slow() { v *= drag } const step = () => slow()",
        "function step(drag) { v *= 2 } step(k * 2)",
        "label = 'Drag: ' + drag + ' N'",
        "label = name + drag.toFixed(1)",
        "label = `${Math.round(drag)} N`",
        "dragValue.textContent = v * 2; show(other.textContent)",
        "const dragY = 20; pen.fillText('Drag', 5, dragY + 4)",
        "a = (drag ? 1 : 2) * v",
        "function show(x) { log(x) } show(drag); x = x * 2",
    ],
)
def test_one_point_for_being_named(code):
    assert points(f"<script>{code}</script>") == 1


@pytest.mark.parametrize(
    "page",
    [
        "<script>// v *= drag\n/* v *= drag */</script>",
        "<script>a = 'v * drag' + \"drag\" + `v * drag`; /drag*v/.test(a); o['drag'] *= 2</script>",
        "<script>v *= dragon</script>",
        "<!-- <script>v *= drag</script> -->",
        "<p id=drag title='v * drag'>v *= drag</p><style>.drag { top: calc(drag * 2) }</style>",
        "<script type='text/plain'>v *= drag</script><script type=x-shader/x-vertex>v *= drag</script>",
        "<script src='other.js'>v *= drag</script><script nomodule>v *= drag</script>",
        "<template><script>v *= drag</script></template><textarea><script>v *= drag</script></textarea>",
        "<noscript><b onclick='v *= drag'></b></noscript>",
        "<b onclick='say(&quot;v * drag&quot;)'></b>",
        "<x-y>" * 3000 + "<![odd",
        "",
    ],
    ids=lambda page: page[:50],
)
def test_no_points_outside_code(page):
    assert points(page) == 0


@pytest.mark.parametrize(
    "page",
    [
        "<script type=module>import.meta; v *= drag</script>",
        "<SCRIPT TYPE='Text/JavaScript'>v *= drag</SCRIPT>",
        "<input oninput='v = a &lt; 1 ? v * drag : 0'>",
        "<svg onload=v*=drag></svg>",
        "<script>function step() { v *= drag }</script><body onload='step()'>",
        "<![odd]><svg><title/></svg><script>v *= drag</script>",
        "<script>const drag = k * v</script><p>1 < 2<script>push(drag)</script>",
        "<script>url = 'http://x'; v *= drag</script>",
    ],
)
def test_code_is_found_wherever_it_runs(page):
    assert points(page) == 2


def test_a_check_names_the_term_and_the_place():
    page = b"<html>\n<script>\nlet dragForce, lift;\n\nv -= dragForce;\n</script>"
    checks = grader.feature_checks(task(drag=["drag"], buoyancy=["F_b", "lift"], mass=["mass", "m"]), page)
    assert [(check.text, check.passed, check.detail) for check in checks] == [
        ("drag", True, "drag takes part in a computation: dragForce, line 5"),
        ("buoyancy", False, "lift is only named: lift, line 3"),
        ("mass", False, "no identifier holds mass or m"),
    ]


@pytest.mark.parametrize(
    ("pass_score", "showing", "outcome"),
    [
        (3, RenderResult(moved=True), "passed"),
        (4, RenderResult(moved=True), "failed"),
        (3, RenderResult(moved=False), "failed"),
        (3, RenderResult("TypeError", moved=True), "failed"),
        (3, RenderResult(moved=True, halted="it timed out"), "failed"),
    ],
)
def test_a_pass_needs_the_score_and_both_page_checks(pass_score, showing, outcome):
    graded = task(pass_score, drag=["drag"], lift=["lift"])
    checks = grader.feature_checks(graded, b"<script>let lift; v *= drag</script>")
    ending = grader.ending(graded, checks + grader.page_checks(showing))
    assert (ending.outcome, ending.score) == (outcome, 3)


@pytest.mark.parametrize("shown", ["(drag * 100).toFixed(0) + '%'", "drag + unit"])
def test_showing_a_value_is_no_computation(shown):
    assert points(f"<script>const drag = 0.5, unit = ' N'; label.textContent = {shown}</script>") == 1
