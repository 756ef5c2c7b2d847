// This module finds what can be dragged and where it can be dropped, and the points for the mouse.

import { has, isAnywhere, nearestWith, reading } from "./causes.js";
import {
  attributeOf,
  elementAt,
  findPoint,
  hasArea,
  matches,
  parentOf,
  rectOf,
  screenRect,
  tagOf,
  within,
} from "./dom.js";
import { givenName, isHandle } from "./labels.js";
import { accessibleText, brief, tidy } from "./text.js";

const CURSORS = /^(grab|grabbing|move|all-scroll|(col|row|ew|ns)-resize)$/;
const MARKED =
  "[draggable=true], [aria-roledescription*=sortable i], [aria-roledescription*=drag i], [aria-grabbed], " +
  "[data-rbd-drag-handle-draggable-id], [data-rfd-drag-handle-draggable-id], .ui-draggable, .ui-sortable-handle";
const HEADINGS = "h1, h2, h3, h4, h5, h6, legend, caption, header, [role=heading]";
const LABEL_LIMIT = 80;

// This is the item that has been picked up, and the row that it is or that it moves.
export const drag = { item: null, row: null };

export const rowOf = (
  { element, draggable },
) => (draggable && isHandle(element) ? parentOf(element) : element);

// Whether the markup or the look says so. A cursor that is only inherited does not.
export const looksDraggable = (element, cursor, outerCursor) =>
  reading.more &&
  ((cursor !== outerCursor && CURSORS.test(cursor)) ||
    (element.hasAttributes() && matches(element, MARKED)) ||
    (isAnywhere("sorts") && has(parentOf(element), "sorts")));

// Whether a press on it is followed as the mouse moves, or to where it is let go.
const followsMouse = (node) =>
  has(node, "grabs") ||
  has(node, "measures") ||
  (has(node, "press") &&
    (!!nearestWith(node, "move", 3) || has(document, "move") || isAnywhere("finds") ||
      getComputedStyle(node).touchAction === "none"));

export function isDraggable({ element, reason, draggable }) {
  if (draggable || has(element, "grabs")) return true;
  if (!reason) return false;
  if (followsMouse(element) || (has(element, "named") && has(document, "move"))) return true;
  const host = reason !== "listener" &&
    (nearestWith(element, "press", 3) ?? nearestWith(element, "grabs", 3));
  return !!host && followsMouse(host);
}

const isAlike = (a, b) =>
  !!a && !!b && tagOf(a) === tagOf(b) && a.classList[0] === b.classList[0] && a.role === b.role;

// A zone listens for drops, or is a list like the one that the dragged element is in.
export function isZone(element) {
  if (has(element, "drop") || has(element, "sorts")) return true;
  const home = drag.row?.isConnected && parentOf(drag.row);
  return isAlike(element, home) && (home.classList.length > 0 || /^[ou]l$/.test(tagOf(home)));
}

// What the zone holds does not name it.
export function zoneLabel(zone, rows) {
  const isRow = (node) => node instanceof Element && isAlike(node, drag.row) && parentOf(node) === zone;
  const isOwn = (node) =>
    node && !isRow(node) && !rows.some((row) => row !== zone && (within(node, row) || within(row, node)));
  const before = zone.previousElementSibling;
  const heading = [zone.querySelector(HEADINGS), before?.matches(HEADINGS) && before].find(isOwn);
  const own = [...zone.childNodes].filter((node) => node instanceof Text || node instanceof Element)
    .filter(isOwn)
    .map((node) => (node instanceof Text ? tidy(node.data) : accessibleText(node, { limit: LABEL_LIMIT })))
    .find(Boolean);
  const beside = before && !isZone(before) && isOwn(before) && accessibleText(before, { limit: LABEL_LIMIT });
  const label = givenName(zone) || (heading && accessibleText(heading)) || own || tidy(zone.title ?? "") ||
    beside;
  return brief(label || attributeOf(zone, "id") || "", LABEL_LIMIT);
}

// A row with a handle is dragged only by that.
export function handleOf(element) {
  const looksLikeHandle = (inner) =>
    hasArea(rectOf(inner)) &&
    (CURSORS.test(getComputedStyle(inner).cursor) || /handle|grip/i.test(attributeOf(inner, "class") ?? ""));
  const isWhole = CURSORS.test(getComputedStyle(element).cursor);
  return (!isWhole && [...element.querySelectorAll("*")].find(looksLikeHandle)) || element;
}

const LOW_SPOTS = [0.9, 0.75, 0.5, 0.97].map((down) => [0.5, down]);

// In a list, the dragged element takes the place of the one that it is dropped on. In a zone it goes last.
export function dropPointOn(item) {
  const [element, source, { draggable, zone }] = [rowOf(item), drag.row, item];
  const rect = rectOf(element);
  const middle = findPoint([rect], screenRect(), () => true);
  if (zone && element.firstElementChild)
    return findPoint([rect], screenRect(), (hit) => hit === element, LOW_SPOTS) ?? middle;
  if (!source || !(draggable || isAlike(element, source))) return middle;
  const isLater = parentOf(element) === parentOf(source) &&
    source.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
  const neighbour = element.nextElementSibling ?? element.previousElementSibling;
  const isRow = neighbour && Math.abs(rectOf(neighbour).top - rect.top) < 2;
  const share = isLater ? 0.7 : 0.3;
  return findPoint([rect], screenRect(), () => true, [isRow ? [share, 0.5] : [0.5, share]]);
}

export const isOnScreen = (element) => {
  const { left, top, right, bottom } = rectOf(element);
  return within(elementAt((left + right) / 2, (top + bottom) / 2), element);
};
