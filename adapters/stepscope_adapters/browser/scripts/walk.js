// One pass over the document, for the text on screen, whatever can be acted on, scroll areas and frames.

const SCROLLS = new Set(["auto", "scroll"]);
const ROW_TAGS = new Set(["li", "tr", "dd"]);
const PLAIN_TAGS = new Set(["div", "span", "p", "a", "img", "article"]);
const TALLEST_ROW = 300;
const FLOWING = new Set(["inline", "block", "list-item", "table-row", "table-cell"]);
const LONG_RUN = 100;
const FAR = 200;
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };

const isPlainRow = (element, tag) => PLAIN_TAGS.has(tag) && hasLikeSibling(element);
const flowsDownward = (style) =>
  (style.display === "block" || style.display === "table-row-group") &&
  style.columns === "auto" &&
  style.writingMode === "horizontal-tb";

// A scope is what an element inherits:
//   clip   the part of the screen where it can show
//   band   the same, but running on sideways wherever that can be scrolled to
//   reach  all that scrolling could bring into view
//   area   the scroll area it moves with
// `outer` is the scope for absolutely placed children, which escape ancestors that are not positioned.

class Walk {
  constructor(view) {
    this.texts = [""];
    this.clocks = [];
    this.found = [];
    this.areas = [];
    this.bars = [];
    this.words = 0; // counts text outside controls, on screen or not
    this.toggles = new Map();
    this.targets = delegatedTargets();
    this.hover = hoverTests();
    this.screen = view ? overlap(view, screenRect()) : screenRect();
    this.bodyListens = signs.click.has(document) || (!!document.body && listens(document.body));
    if (document.documentElement) this.visit(document.documentElement, this.pageScope());
  }

  pageScope() {
    const root = getComputedStyle(document.documentElement);
    // The page takes the body's overflow when it has none of its own.
    this.viewport = root.overflow === "visible" && document.body ? document.body : document.documentElement;
    const { overflowX, overflowY } = getComputedStyle(this.viewport);
    const element = document.scrollingElement ?? document.documentElement;
    const moves = (overflow) => overflow !== "hidden" && overflow !== "clip";
    const area = { element, rect: screenRect(), clip: this.screen, parent: null, still: !moves(overflowY) };
    this.areas.push(area);
    const whole = { clip: this.screen, band: this.screen, reach: screenRect() };
    this.fixed = { ...whole, area, pinned: true };
    const view = { ...this.scrolled(whole, element, screenRect(), moves(overflowX), moves(overflowY)), area };
    return {
      view,
      outer: view,
      pointer: false,
      control: null,
      delegate: Infinity,
      faded: false,
      floating: false,
    };
  }

  scrolled({ clip, band, reach }, element, rect, sideways, upright) {
    [clip, band, reach] = [overlap(clip, rect), overlap(band, rect), overlap(reach, rect)];
    if (upright && hasArea(reach)) Object.assign(reach, { top: -Infinity, bottom: Infinity });
    if (sideways && hasArea(reach) && element.scrollWidth > element.clientWidth + 1) {
      const spare = element.scrollWidth - element.clientWidth;
      const rightToLeft = getComputedStyle(element).direction === "rtl";
      const before = rightToLeft ? spare + element.scrollLeft : element.scrollLeft;
      for (const part of [band, reach])
        Object.assign(part, { left: part.left - before, right: part.right + spare - before });
    }
    return { clip, band, reach };
  }

  // The view of an element's children, after its own overflow.
  inside(element, style, rect, view) {
    if (style.overflow === "visible" || element === this.viewport || element === document.documentElement)
      return view;
    const { overflowX, overflowY, display } = style;
    if (display === "inline" || display === "contents" || display.startsWith("table-row")) return view;
    const edge = { ...rect };
    if (overflowX === "visible") Object.assign(edge, { left: -Infinity, right: Infinity });
    if (overflowY === "visible") Object.assign(edge, { top: -Infinity, bottom: Infinity });
    const upright = SCROLLS.has(overflowY) && element.scrollHeight > element.clientHeight + 1;
    const inner = { ...view, ...this.scrolled(view, element, edge, SCROLLS.has(overflowX), upright) };
    if (upright) {
      inner.area = { element, rect, clip: inner.clip, parent: view.area, pinned: view.pinned };
      inner.pinned = false;
      this.areas.push(inner.area);
    }
    return inner;
  }

  write(text) {
    this.texts[this.texts.length - 1] += text;
  }

  // `far` stands in for the rectangle of what flows on in a long run below the screen, and is only counted.
  // Returns it for the next sibling.
  visit(element, scope, far) {
    const tag = tagOf(element);
    if (isUnread(element, tag)) return far;
    const style = getComputedStyle(element);
    const { display, position } = style;
    if (display === "none") return far;
    if (tag === "br") {
      this.write("\n");
      return far;
    }
    if (
      far &&
      (position !== "static" ||
        !FLOWING.has(display) ||
        (display === "block" && style.overflow !== "visible"))
    )
      far = null;
    const rect = far ?? rectOf(element);
    let view = position === "absolute" ? scope.outer : scope.view;
    if (position === "fixed") view = element.offsetParent ? scope.outer : this.fixed;
    if (position === "sticky") view = { ...view, pinned: true };
    const onScreen = meets(rect, view.band);
    if (onScreen && (position === "fixed" || position === "sticky")) this.bars.push({ element, rect });
    if (
      position === "absolute" &&
      style.clip !== "auto" &&
      /^rect\([01]px, [01]px, [01]px/.test(style.clip)
    ) {
      view = { ...view, clip: NOWHERE, band: NOWHERE, reach: NOWHERE };
    }

    const visible = style.visibility === "visible";
    const faded =
      scope.faded ||
      ((onScreen || !hasArea(rect)) &&
        style.opacity === "0" &&
        !isField(element) &&
        !this.hover.fadesIn(element));
    const role = roleOf(element, tag);
    const pointer = role === "link" || style.cursor === "pointer";
    const listening = role !== "link" && tag !== "body" && tag !== "html" && listens(element);
    let item = null;
    if (visible && !faded)
      item = role ? { element, role } : this.candidate(element, tag, scope, pointer, listening);
    if (item) this.add(item, tag, rect, view);
    const separator = onScreen ? separatorFor(display) : "";
    if (separator) this.write(separator);

    if (tag === "iframe" || tag === "frame") {
      if (visible && !faded && meets(rect, view.reach)) {
        this.found.push({ element, rect, view, isFrame: true });
        this.texts.push("");
      }
    } else if (
      item &&
      onScreen &&
      LEAVES.has(tag) &&
      !isToggle(element) &&
      isField(element) &&
      isDisabled(element)
    ) {
      this.write(valueOf(element)); // it is not offered, so its value would go unseen
    } else if (tag === "input") {
      if (item && onScreen && item.role === "button" && element.type !== "file") this.write(element.value);
    } else if (!LEAVES.has(tag) && (display === "inline" || style.contentVisibility !== "hidden")) {
      const [firstFound, firstWord] = [this.found.length, this.words];
      const inner = display === "inline" ? view : this.inside(element, style, rect, view);
      const holdsAbsolute = position !== "static" || (inner !== scope.outer && style.transform !== "none");
      const mayShow = visible && !faded && !far && (onScreen || display !== "inline");
      const whole = display === "inline" && hasArea(rect) && encloses(inner.band, rect);
      this.children(childrenOf(element, tag), style, mayShow, whole, inner === view ? far : null, {
        view: inner,
        outer: holdsAbsolute ? inner : scope.outer,
        pointer,
        control: item && !item.sign ? item : scope.control,
        delegate: listening ? 1 : scope.delegate + 1,
        floating: scope.floating || position === "absolute" || position === "fixed",
        faded,
      });
      if (item) this.review(item, firstFound, firstWord);
    }
    if (separator) this.write(separator);
    const flowsBelow = position === "static" && FLOWING.has(display) && rect.top > view.clip.bottom + FAR;
    return far ?? (flowsBelow && hasArea(rect) && view.reach.bottom === Infinity ? rect : null);
  }

  children(children, style, mayShow, whole, inherited, scope) {
    const isRun = children.length > LONG_RUN && flowsDownward(style);
    let far = inherited;
    for (const child of children) {
      const type = child.nodeType;
      if (type === Node.ELEMENT_NODE) {
        const next = this.visit(child, scope, far);
        if (isRun) far = next;
      } else if (type === Node.TEXT_NODE) {
        const { data } = child;
        const blank = !/\S/.test(data);
        if (!blank) this.words++;
        if (!blank && mayShow && !far && signs.clock.has(child.parentNode)) this.clocks.push(tidy(data));
        if (mayShow && !far)
          this.write(flowed(blank || whole ? data : textInside(child, scope.view.band), style));
      }
    }
  }

  // For an element that is no control. `sign` says why it may take a click all the same.
  candidate(element, tag, scope, pointer, listening) {
    if (tag === "label" && element.control) {
      const { control } = element;
      return isToggle(control) || control.type === "file"
        ? { element: control, role: roleOf(control), via: element }
        : null;
    }
    if (tag === "body" || tag === "html" || tag === "form") return null;
    // What is inside a link or button is part of it. A row of a tree or list may hold more.
    if (scope.control && (!listening || ["link", "button"].includes(scope.control.role))) return null;
    const sign = this.signOf(element, tag, scope, pointer, listening);
    return sign && !element.closest("label")?.control
      ? { element, role: tag === "a" ? "link" : "button", sign }
      : null;
  }

  signOf(element, tag, scope, pointer, listening) {
    if (pointer && (listening || !scope.pointer)) return "pointer";
    if (listening) return "listener";
    if (this.targets.has(element)) return "named";
    if (
      ROW_TAGS.has(tag)
        ? scope.delegate <= 3
        : scope.delegate <= 1 + scope.floating && isPlainRow(element, tag)
    )
      return "row";
    if (signs.hover.has(element) || this.hover.opens(element)) return "hover";
    // A listener on the whole page could mean any row, so it takes a second sign.
    if (this.bodyListens && !scope.pointer && (ROW_TAGS.has(tag) || isPlainRow(element, tag))) {
      if (
        this.hover.lights(element) ||
        Object.keys(element.dataset).length ||
        (scope.floating && !element.firstElementChild)
      )
        return "row";
    }
    return null;
  }

  // A box to tick and its label are one item, with either as the place to click.
  add(item, tag, rect, view) {
    const surface = { element: item.via ?? item.element, rect, view };
    if (tag === "input" || item.via) {
      const known = this.toggles.get(item.element);
      if (known) return void known.surfaces[item.via ? "push" : "unshift"](surface);
      this.toggles.set(item.element, item);
    }
    item.surfaces = [surface];
    this.found.push(item);
  }

  // Of an item and those inside it, keeps the ones that mean something of their own.
  review(item, firstFound, firstWord) {
    const ownWords = this.words > firstWord;
    if (item.via) return void (this.words = firstWord);
    const inner =
      this.found.length > firstFound ? this.found.slice(firstFound).filter((other) => !other.dropped) : [];
    const { rect } = item.surfaces[0];
    if (!item.sign) {
      // A tab that holds nothing but its link is one thing.
      if (inner.length === 1 && !ownWords && !inner[0].isFrame)
        (isField(inner[0].element) ? item : inner[0]).dropped = true;
    } else if (
      inner.length &&
      item.sign === "pointer" &&
      inner.every((other) => other.sign === "row") &&
      hasLikeSibling(item.element)
    ) {
      for (const other of inner) other.dropped = true; // the lines of one card
    } else if (inner.length) {
      const holdsFields = inner.some((other) => other.isFrame || isTextField(other.element));
      const isList =
        item.sign === "listener" && inner.some((other) => other.sign === "row" || other.sign === "named");
      const isRow =
        rect.bottom - rect.top <= TALLEST_ROW &&
        (item.sign !== "listener" || inner.length === 1 || hasLikeSibling(item.element));
      item.dropped = !ownWords || holdsFields || isList || (item.sign !== "pointer" && !isRow);
    } else if (item.sign === "row") {
      item.dropped =
        (!ownWords && tagOf(item.element) !== "img" && !item.element.querySelector("img, svg")) ||
        !!item.element.querySelector(":scope > th:first-child + th");
    }
    if (!item.dropped) this.words = firstWord;
  }
}
