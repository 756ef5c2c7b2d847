// This module makes one pass over the document, for the text on screen, whatever can be acted on, scroll
// areas and frames.

import { has, nearestWith, reading, takesOtherClicks } from "./causes.js";
import { Views } from "./clipping.js";
import { isDisabled, isField, isFileField, isTextField, isToggle, roleOf, valueOf } from "./controls.js";
import { isPart, picksTarget } from "./delegated_parts.js";
import {
  childrenOf,
  encloses,
  firstChildOf,
  hasArea,
  meets,
  overlap,
  rectOf,
  rounded,
  screenRect,
  tagOf,
} from "./dom.js";
import { isZone, looksDraggable } from "./drags.js";
import { delegatedTargets, hasLikeSibling, hoverTests, listens, reported } from "./interactivity.js";
import { keepBlock, markClearBlocks, progressOf, replayBlock } from "./link_block_cache.js";
import { isRestBelowScreen, OffscreenSiblings } from "./offscreen_cache.js";
import { standInFor } from "./stand_ins.js";
import { markOf } from "./styling.js";
import { countLetters, flowed, isUnread, LEAVES, separatorFor, textInside, textRect, tidy } from "./text.js";

const ROW_TAGS = new Set(["li", "tr", "dd"]);
const PLAIN_TAGS = new Set(["div", "span", "p", "a", "img", "article"]);
const DELEGATED = new Set(["row", "named", "part"]);
const CONTROLS = "input, select, textarea, button";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog]";
const MAX_SECTIONS = 4;
const TALLEST_ROW = 300;
const FLOWING = new Set(["inline", "block", "list-item", "table-row", "table-cell"]);
const LONG_LIST = 100;
const FAR = 200;

let walks = 0;

const isPlainRow = (element, tag) => PLAIN_TAGS.has(tag) && hasLikeSibling(element);
const flowsDownward = (style) =>
  (style.display === "block" || style.display === "table-row-group") &&
  style.columns === "auto" &&
  style.writingMode === "horizontal-tb";

// A link may have no box of its own, and be stretched over its card by a pseudo-element.
function cardUnder(link) {
  const stretches = (pseudo) => {
    const { content, position } = getComputedStyle(link, pseudo);
    return content !== "none" && position === "absolute";
  };
  return stretches("::after") || stretches("::before") ? link.offsetParent : null;
}

// A heading that shows a link to itself under the mouse is no menu.
const isAnchored = (element, tag) => /^h\d$/.test(tag) && !!element.querySelector("a[href^='#']");

// Why an element that seems to take no click is offered all the same.
function otherReason(element, tag, scope, draggable) {
  if (draggable || has(element, "grabs")) return "drag";
  if (reading.uploads && has(element, "drop") && !has(element, "sorts")) return "files";
  // A click gives it the keyboard.
  const takesKeys = has(element, "shortcut") || has(element, "key Enter");
  if (takesKeys && element.hasAttribute("tabindex")) return "listener";
  const isCell = reading.more && !!scope.element &&
    (tag === "td" || tag === "li" || element.role === "gridcell");
  // The keys of a grid may be heard anywhere above it.
  const hears = (clue) =>
    element.role === "gridcell"
      ? has(document, clue) || nearestWith(element, clue)
      : nearestWith(element, clue, 4);
  if (isCell && element.hasAttribute("tabindex") && (hears("shortcut") || hears("key Enter"))) return "part";
  return tag === "td" && has(scope.host, "picks") ? "part" : null;
}

// The head, body and foot of a dialog or a form look like rows under its listener. But each has its own class,
// and one of them holds the controls.
function isSection(element) {
  if (!PLAIN_TAGS.has(tagOf(element)) || element.querySelector(CONTROLS)) return false;
  const siblings = [...(element.parentElement?.children ?? [])].filter((other) => other !== element);
  const isVariant = (other) => [...element.classList].every((name) => other.classList.contains(name));
  if (siblings.length > MAX_SECTIONS || !siblings.some((other) => other.querySelector(CONTROLS)))
    return false;
  if (
    element.closest(DIALOGS) && !element.className && siblings.every((other) => other.querySelector(CONTROLS))
  )
    return true;
  return !siblings.some(isVariant) &&
    new Set(siblings.map((other) => other.className)).size === siblings.length;
}

// A scope is what an element inherits: its views, and what is known of the elements around it.

export class Walk {
  constructor(view) {
    this.number = ++walks;
    this.texts = [""];
    this.textBoxes = [[]]; // where the parts of each text lie, for the monitor
    this.clocks = [];
    this.found = [];
    this.fields = []; // holds those on screen, covered or not
    this.marks = [];
    this.bars = [];
    this.boxes = []; // holds each element on screen with its rectangle, seen or not
    this.replayed = []; // holds the blocks of links that were taken from the last walk
    this.places = []; // holds where something that is being dragged could be dropped
    this.words = 0; // counts text outside controls, on screen or not
    this.irregular = 0; // counts elements that are hidden, have a place of their own or a shadow root
    this.toggles = new Map();
    this.targets = delegatedTargets();
    this.hover = hoverTests();
    this.bodyListens = reported.click.has(document) || (!!document.body && listens(document.body)) ||
      takesOtherClicks(document);
    this.views = document.documentElement && new Views(view ? overlap(view, screenRect()) : screenRect());
    this.areas = this.views?.areas ?? [];
    if (!this.views) return;
    this.visit(document.documentElement, {
      view: this.views.page,
      outer: this.views.page,
      pointer: false,
      control: null,
      host: null,
      picks: false,
      delegate: Infinity,
      inRow: false,
      faded: false,
      floating: false,
      mark: null,
    });
    markClearBlocks(this);
  }

  write(text, rect, clip) {
    this.texts[this.texts.length - 1] += text;
    const length = rect && countLetters(text);
    if (!length) return;
    this.textBoxes.at(-1).push([...rounded(overlap(rect, clip)), length]);
  }

  // `far` stands in for the rectangle of what flows on in a long list below the screen, and is only counted.
  // Returns it for the next sibling.
  visit(element, scope, far) {
    const tag = tagOf(element);
    if (isUnread(element, tag)) return far;
    if (element.shadowRoot) far = null; // No range of the list reaches what lies in it.
    const style = getComputedStyle(element);
    const { display, position } = style;
    if (display === "none") {
      this.irregular++;
      return far;
    }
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
    if (!far) this.irregular++;
    const rect = far ?? rectOf(element);
    const view = this.views.of(element, style, position, scope);
    const onScreen = meets(rect, view.band);
    if (onScreen) this.boxes.push({ element, rect });
    if (onScreen && (position === "fixed" || position === "sticky")) this.bars.push({ element, rect });

    const visible = style.visibility === "visible";
    const faded = scope.faded ||
      ((onScreen || !hasArea(rect)) &&
        style.opacity === "0" &&
        !isField(element) &&
        !isFileField(element) &&
        !this.hover.fadesIn(element));
    const role = roleOf(element, tag);
    const cursor = role === "link" ? "pointer" : style.cursor;
    const pointer = cursor === "pointer";
    const listening = role !== "link" && tag !== "body" && tag !== "html" &&
      (listens(element) || takesOtherClicks(element));
    /** @type {any} */
    let item = null;
    if (visible && !faded) {
      const draggable = onScreen && tag !== "body" && tag !== "html" &&
        looksDraggable(element, cursor, scope.cursor);
      item = role ? { element, role } : this.candidate(element, tag, scope, pointer, listening, draggable);
      if (item && draggable) item.draggable = true;
      if (reading.dragging && onScreen) this.addPlace(element, tag, rect, view, !!item || scope.inItem);
    }
    if (item) this.add(item, tag, rect, view);
    if (item && onScreen && LEAVES.has(tag) && isField(element)) this.fields.push(element);
    const standIn = item && (role === "textbox" || tag === "textarea" || tag === "input") &&
      standInFor(element, tag, rect, view, style, scope);
    if (standIn) Object.assign(item, { surfaces: [standIn], cover: standIn.element, standsIn: true });
    const isMarked = (onScreen && visible && !faded) || tag === "body" || tag === "html";
    const mark = isMarked ? markOf(element, tag, style, scope.mark) : null;
    if (mark) this.marks.push(mark);
    // A link with only its address has no state, and no name but its text.
    if (item && role === "link" && tag === "a") item.isBare = mark?.attributes.length === 1;
    const separator = onScreen ? separatorFor(display) : "";
    if (separator) this.write(separator);

    if (tag === "iframe" || tag === "frame") {
      if (visible && !faded && meets(rect, view.reach)) {
        this.found.push({ element, rect, view, isFrame: true });
        this.texts.push("");
        this.textBoxes.push([]);
      }
    } else if (
      item &&
      onScreen &&
      LEAVES.has(tag) &&
      !isToggle(element) &&
      isField(element) &&
      isDisabled(element)
    ) {
      this.write(valueOf(element), rect, view.clip); // it is not offered, so its value would go unseen
    } else if (tag === "input") {
      if (item && onScreen && item.role === "button" && element.type !== "file")
        this.write(element.value, rect, view.clip);
    } else if (!LEAVES.has(tag) && (display === "inline" || style.contentVisibility !== "hidden")) {
      const [firstFound, firstWord] = [this.found.length, this.words];
      const { view: inner, outer } = far
        ? scope
        : this.views.under(element, style, position, rect, view, scope.outer, display);
      const mayShow = visible && !faded && !far && (onScreen || display !== "inline");
      const whole = display === "inline" && hasArea(rect) && encloses(inner.band, rect) && rect;
      const inside = {
        element,
        own: view,
        around: scope,
        view: inner,
        outer,
        pointer,
        cursor,
        inItem: scope.inItem || (!!item && (!item.reason || !!item.draggable)),
        control: item && !item.reason ? item : scope.control,
        host: listening ? element : scope.host,
        picks: listening ? picksTarget(element) : scope.picks,
        delegate: listening ? 1 : scope.delegate + 1,
        inRow: !listening && (scope.inRow || !!item?.reason),
        floating: scope.floating || position === "absolute" || position === "fixed",
        faded,
        mark: mark ?? scope.mark,
      };
      if (far || !replayBlock(this, element, rect, inside, mayShow)) {
        const children = childrenOf(element, tag);
        const from = children.length > LONG_LIST && onScreen && progressOf(this);
        this.children(children, style, mayShow, whole, inner === view ? far : null, inside);
        if (from) keepBlock(this, element, rect, inside, mayShow, from);
      }
      if (item) this.review(item, firstFound, firstWord);
    }
    if (separator) this.write(separator);
    const flowsBelow = position === "static" && FLOWING.has(display) && rect.top > view.clip.bottom + FAR;
    return far ?? (flowsBelow && hasArea(rect) && view.reach.bottom === Infinity ? rect : null);
  }

  // `whole` is the rectangle of an inline element that is all on screen.
  children(children, style, mayShow, whole, inherited, scope) {
    let isLongList = children.length > LONG_LIST && flowsDownward(style);
    let [far, offscreen] = [inherited, null];
    for (const child of children) {
      const type = child.nodeType;
      if (type === Node.ELEMENT_NODE) {
        const next = this.visit(child, scope, far);
        if (isLongList && next && !far && !offscreen) {
          if (next.top < innerHeight) continue;
          isLongList = isRestBelowScreen(child);
          offscreen = isLongList ? new OffscreenSiblings(child, next, this) : null;
          if (offscreen?.replay()) return;
        }
        if (isLongList) far = next;
      } else if (type === Node.TEXT_NODE) {
        const { data } = child;
        const blank = !/\S/.test(data);
        if (!blank) this.words++;
        if (!blank && mayShow && !far && reported.clock.has(child.parentNode)) this.clocks.push(tidy(data));
        if (!mayShow || far) continue;
        const rect = !blank && (whole && children.length === 1 ? whole : textRect(child));
        const shown = blank || whole ? data : textInside(child, rect, scope.view.band);
        this.write(flowed(shown, style), rect, scope.view.clip);
      }
    }
    offscreen?.keep();
  }

  // For an element that is no control. `reason` says why it may take a click all the same.
  candidate(element, tag, scope, pointer, listening, draggable) {
    if (tag === "label" && element.control) {
      const { control } = element;
      return isToggle(control) || control.type === "file"
        ? { element: control, role: roleOf(control), via: element }
        : null;
    }
    if (tag === "body" || tag === "html" || tag === "form") return null;
    // What is inside a link or button is part of it. A row of a tree or list may hold more.
    if (scope.control && (!listening || ["link", "button"].includes(scope.control.role))) return null;
    const reason = this.clickReason(element, tag, scope, pointer, listening) ??
      otherReason(element, tag, scope, draggable);
    if (!reason || element.closest("label")?.control) return null;
    return {
      element,
      role: tag === "a" ? "link" : element.role === "gridcell" ? "gridcell" : "button",
      reason,
    };
  }

  // Any text may name a place, since a list that follows the mouse has no listener where things are dropped.
  addPlace(element, tag, rect, view, inItem) {
    if (tag === "body" || tag === "html" || !hasArea(rect)) return;
    const zone = isZone(element);
    const isNamed = () =>
      !!element.ariaLabel ||
      childrenOf(element, tag).some((child) => child instanceof Text && /\S/.test(child.data));
    if (zone || (!inItem && isNamed()))
      this.places.push({
        element,
        role: "region",
        reason: "place",
        zone,
        surfaces: [{ element, rect, view }],
      });
  }

  clickReason(element, tag, scope, pointer, listening) {
    if (pointer && (listening || !scope.pointer)) return "pointer";
    if (listening) return "listener";
    if (this.targets.has(element)) return "named";
    const isRow = ROW_TAGS.has(tag)
      ? scope.delegate <= 3
      : scope.delegate <= 1 + scope.floating && isPlainRow(element, tag);
    // An empty row is dropped later, unless it is a part, such as a star.
    if (!(isRow && firstChildOf(element)) && isPart(element, tag, scope, this.bodyListens)) return "part";
    if (isRow) return "row";
    if (reported.hover.has(element) || (this.hover.opens(element) && !isAnchored(element, tag)))
      return "hover";
    // A listener on the whole page could mean any row, so it takes a second clue.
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
    const card = (tag === "a" || tag === "button") && !hasArea(rect) && cardUnder(item.element);
    if (card) item.surfaces.push({ element: card, rect: rectOf(card), view });
    this.found.push(item);
  }

  // Of an item and those inside it, keeps the ones that mean something of their own.
  review(item, firstFound, firstWord) {
    const ownWords = this.words > firstWord;
    if (item.via) return void (this.words = firstWord);
    const inner = this.found.length > firstFound
      ? this.found.slice(firstFound).filter((other) => !other.dropped)
      : [];
    const { rect } = item.surfaces[0];
    if (!item.reason) {
      // A tab that holds nothing but its link is one thing.
      if (inner.length === 1 && !ownWords && !inner[0].isFrame)
        (isField(inner[0].element) ? item : inner[0]).dropped = true;
    } else if (item.reason === "files") {
      return;
    } else if (item.draggable && (ownWords || !inner.some((other) => other.draggable))) {
      // A card is one thing to drag, with its lines and its handle.
      for (const other of inner) other.dropped = other.reason === "row" && !other.draggable;
    } else if (
      inner.length &&
      item.reason === "pointer" &&
      inner.every((other) => other.reason === "row") &&
      hasLikeSibling(item.element)
    ) {
      for (const other of inner) other.dropped = true; // the lines of one card
    } else if (inner.length) {
      const holdsFields = inner.some((other) => other.isFrame || isTextField(other.element));
      const isList = item.reason === "listener" && inner.some((other) => DELEGATED.has(other.reason));
      const isRow = rect.bottom - rect.top <= TALLEST_ROW &&
        (item.reason !== "listener" || inner.length === 1 || hasLikeSibling(item.element));
      const holdsSections = this.found.slice(firstFound).some((other) => other.isSection);
      item.dropped = !ownWords || holdsFields || isList || holdsSections ||
        (item.reason !== "pointer" && !isRow);
    } else if (item.reason === "row") {
      item.dropped =
        (!ownWords && tagOf(item.element) !== "img" && !item.element.querySelector("img, svg")) ||
        !!item.element.querySelector(":scope > th:first-child + th") ||
        (item.isSection = isSection(item.element));
    }
    if (!item.dropped) this.words = firstWord;
  }
}
