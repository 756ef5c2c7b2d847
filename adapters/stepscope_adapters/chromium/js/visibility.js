// This module says what is visible on the whole page, which is all that a reader could see or scroll to.

import { Views } from "./clipping.js";
import { isEditor, isField, isInput, valueOf } from "./controls.js";
import {
  childrenOf,
  elementAt,
  hasArea,
  meets,
  numberOf,
  parentOf,
  rectOf,
  screenRect,
  tagOf,
} from "./dom.js";
import { flowed, LEAVES, separatorFor, textRect, tidyLines, UNREAD } from "./text.js";

// A page stops scrolling while an overlay is up, but what it holds is not hidden by that.
function hasOverlay() {
  for (let node = elementAt(innerWidth / 2, innerHeight / 2); node; node = parentOf(node)) {
    if (getComputedStyle(node).position === "fixed") return true;
  }
  return false;
}

// Gives a function from an element to its `own` view, and the `view` of its children.
function viewFinder() {
  const views = new Views(screenRect(), hasOverlay());
  /** @type {Map<Element, any>} */
  const known = new Map([[null, { view: views.page, outer: views.page }]]);
  return function viewsOf(element) {
    if (!known.has(element)) {
      const around = viewsOf(parentOf(element));
      const style = getComputedStyle(element);
      const own = views.of(element, style, style.position, around);
      known.set(element, {
        own,
        ...views.under(element, style, style.position, rectOf(element), own, around.outer),
      });
    }
    return known.get(element);
  };
}
let viewsOf = null;

// Call this before asking about a page that may have changed.
export function resetVisibility() {
  viewsOf = document.documentElement && viewFinder();
}

function inReach(element) {
  const rects = [...element.getClientRects()].filter(hasArea);
  if (rects.length) return rects.some((rect) => meets(rect, viewsOf(element).own.reach));
  return childrenOf(element).some((child) => child instanceof Element && inReach(child));
}

const textInReach = (node, element) =>
  !/\S/.test(node.data) || meets(textRect(node), viewsOf(element).view.reach);

// The visible text of a subtree, in pieces that end where a frame's text belongs.
// `written` gets all that is written, and for each element where its own part of that starts and ends.
export function visibleText(root, frames = [], written = null) {
  const texts = [""];
  const write = (text) => {
    texts[texts.length - 1] += text;
    if (text) written?.pieces.push(text);
  };
  const visit = (element) => {
    const tag = tagOf(element);
    const style = getComputedStyle(element);
    if (UNREAD.has(tag) || style.display === "none" || style.opacity === "0") return;
    const visible = style.visibility === "visible";
    const separator = tag === "br" ? "\n" : separatorFor(style.display);
    const start = written?.pieces.length;
    write(separator);
    if (tag === "iframe" || tag === "frame") {
      if (visible && inReach(element)) {
        frames.push(numberOf(element));
        texts.push("");
        written?.pieces.push(" ");
      }
    } else if (tag === "select") {
      write(visible && inReach(element) ? valueOf(element) : "");
    } else if (tag === "input") {
      const isButton = ["button", "submit", "reset"].includes(element.type);
      write(visible && isButton && inReach(element) ? element.value : "");
    } else if (!LEAVES.has(tag) && style.contentVisibility !== "hidden") {
      for (const child of childrenOf(element, tag)) {
        if (child.nodeType === Node.ELEMENT_NODE) visit(child);
        else if (child.nodeType === Node.TEXT_NODE && visible && textInReach(child, element))
          write(flowed(child.data, style));
      }
    }
    write(separator);
    written?.spans.set(element, [start, written.pieces.length]);
  };
  if (root) visit(root);
  return texts.map(tidyLines);
}

export const isVisible = (element) =>
  element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && inReach(element);

export function matchedValue(element) {
  const holdsValue = isField(element) ||
    isInput(element) ||
    element instanceof HTMLOutputElement ||
    tagOf(element) === "option";
  return isEditor(element) ? valueOf(element) : holdsValue ? element.value : null;
}
