// This module learns which of a page's nodes have listeners, and reports them when the reader asks.

import { apply, Map, quietly, send, Set, sourceOf, wrap } from "./builtins.js";
import { CLUE_TYPES, cluesIn, givesClues } from "./listener_clues.js";
import { noteUntrackedWork } from "./pending_work.js";

const { getOwnPropertyDescriptor, defineProperty } = Reflect;
const { Node, WeakMap, WeakRef } = window;
const { keys } = Object;

const LISTENER_KINDS = {
  __proto__: null,
  click: "click",
  mousedown: "click",
  mouseup: "click",
  pointerdown: "click",
  pointerup: "click",
  focus: "focus",
  focusin: "focus",
  mouseenter: "hover",
};
const NAMED =
  /(closest|matches|contains|hasClass)\(\s*(["'`])(.+?)\2\s*\)|(?:tagName|nodeName)\s*===?\s*["'](\w+)/g;
// A use of the event's target other than comparing it, or going up from it.
const PICKS = /(?<!(?:contains\(|==\s*)\w+\.)\btarget\b(?!\s*[!=]=|\)?\??\.(?:closest|matches|parent))/;
const unreported = new Set();

export function note(target, kind, listener) {
  if (target === window || target === document) target = null;
  else if (!(target instanceof Node)) return;
  unreported.add({ node: target && new WeakRef(target), kind, listener });
}

// The selectors that a delegating listener looks for, as far as its source shows them.
function delegated(listener) {
  let selectors = "";
  if (typeof listener !== "function") return selectors;
  for (const [, method, , text, tag] of sourceOf(listener).matchAll(NAMED)) {
    selectors += `\n${tag ?? (method === "contains" || method === "hasClass" ? `.${text}` : text)}`;
  }
  return selectors;
}

// By node, the listeners that give clues, by their event.
const clueListeners = new WeakMap();
const cluesSent = new WeakMap();
const cluesKnown = new Map();

function track(target, type, listener, added) {
  // A window is also told when it loses the focus itself.
  if (target === window && type === "blur") return;
  const node = target === window ? document : target;
  if (!(node instanceof Node)) return;
  if (!clueListeners.has(node)) clueListeners.set(node, new Map());
  const types = clueListeners.get(node);
  if (!types.has(type)) types.set(type, new Set());
  types.get(type)[added ? "add" : "delete"](listener);
  if (!types.unreported) note(node, "clues");
  types.unreported = true;
}

function cluesOf(type, listener) {
  const source = typeof listener === "function" ? sourceOf(listener) : "";
  const key = `${type} ${source}`;
  if (!cluesKnown.has(key)) cluesKnown.set(key, cluesIn(type, source).map((clue) => `\n${clue}`).join(""));
  return cluesKnown.get(key);
}

const isReactRoot = (node) => keys(node).some((key) => key.startsWith("_reactListening"));

function listenerClues(node) {
  const types = clueListeners.get(node);
  if (!types) return "";
  let clues = keys(node).some((key) => /^Sortable\d/.test(key)) ? "\nsorts" : "";
  const isRoot = isReactRoot(node);
  types.forEach((listeners, type) => {
    const property = node[`on${type}`] ?? (node === document && window[`on${type}`]);
    // jQuery has one listener for all its handlers of an event.
    const handlers = quietly(() => window["jQuery"]._data(node, "events")[type]) ?? [];
    for (const { handler, selector } of handlers) {
      const own = cluesOf(type, handler);
      clues += selector && !type.startsWith("key")
        ? own.replace(/\n\w+(?=\n|$)/g, (clue) => `${clue} ${selector}`)
        : own;
    }
    listeners.forEach((listener) => {
      const source = typeof listener === "function" ? sourceOf(listener) : "";
      const isShared = (isRoot && source.includes("[native code]")) ||
        (handlers.length && source.includes(".event.dispatch"));
      if (!isShared && (listener !== PROPERTY || property))
        clues += cluesOf(type, listener === PROPERTY ? property : listener);
    });
  });
  return clues;
}

const PROPERTY = {};
const REACT_EVENTS = [
  ["onDoubleClick", "dblclick"],
  ..."ContextMenu DragStart DragOver Drop Wheel Blur KeyDown KeyUp Select MouseUp".split(" ").map((
    name,
  ) => [`on${name}`, name.toLowerCase()]),
  ..."MouseDown PointerDown MouseMove PointerMove".split(" ").map((
    name,
  ) => [`on${name}`, name.toLowerCase()]),
];
const reactClues = new WeakMap();

function sendClues(node) {
  const clues = listenerClues(node) + (reactClues.get(node) ?? "");
  if (clues || cluesSent.get(node))
    send(node.host && !node.tagName ? node.host : node, "report", `clues${clues}`);
  cluesSent.set(node, clues);
}

function reportReactClues(element, props) {
  let clues = "";
  // A button with a ripple listens to all these only to end it.
  const ripples = props.onDragLeave && props.onTouchMove && props.onContextMenu;
  for (let i = 0; i < REACT_EVENTS.length; i++) {
    const handler = props[REACT_EVENTS[i][0]];
    if (handler && !(ripples && /^on(ContextMenu|MouseDown|Blur)/.test(REACT_EVENTS[i][0])))
      clues += cluesOf(REACT_EVENTS[i][1], handler);
  }
  if (clues === (reactClues.get(element) ?? "")) return;
  reactClues.set(element, clues);
  sendClues(element);
}

const jQueryHosts = new Set();
const reactRoots = new Set();

// React listens at its root for everything, and keeps the real handlers on each element.
function reportReactHandlers(root) {
  let key;
  for (const element of root.querySelectorAll("*")) {
    key ??= keys(element).find((name) => name.startsWith("__reactProps"));
    const props = key && element[key];
    if (props?.onMouseDown || props?.onPointerDown || props?.onMouseUp) send(element, "report", "click");
    if (props?.onFocus) send(element, "report", "focus");
    if (props) reportReactClues(element, props);
  }
}

export function sendReports() {
  unreported.forEach((entry) => {
    const node = entry.node ? entry.node.deref() : document;
    if (node && !node.isConnected) return;
    unreported.delete(entry);
    if (!node) return;
    if (entry.kind === "clues") {
      clueListeners.get(node).unreported = false;
      return void quietly(() => sendClues(node));
    }
    if (isReactRoot(node)) return void reactRoots.add(node);
    const click = entry.kind === "click";
    const element = node.host && !node.tagName ? node.host : node;
    const selectors = (click && quietly(() => delegated(entry.listener))) || "";
    send(element, "report", entry.kind + selectors);
    if (click && !selectors && quietly(() => PICKS.test(sourceOf(entry.listener))))
      send(element, "report", "picks");
    if (click && window["jQuery"]) jQueryHosts.add(node);
  });
  reactRoots.forEach((root) => quietly(() => reportReactHandlers(root)));
  jQueryHosts.forEach((node) => {
    if (!node.isConnected) jQueryHosts.delete(node);
    for (const { selector } of quietly(() => window["jQuery"]._data(node, "events").click) ?? []) {
      if (selector) send(node, "report", `click\n${selector}`);
    }
  });
}

wrap(EventTarget.prototype, "addEventListener", (real, self, args) => {
  if (args[0] === "message") noteUntrackedWork();
  quietly(() => LISTENER_KINDS[args[0]] && args[1] && note(self ?? window, LISTENER_KINDS[args[0]], args[1]));
  quietly(() => givesClues(args[0]) && args[1] && track(self ?? window, args[0], args[1], true));
  return apply(real, self, args);
});
wrap(EventTarget.prototype, "removeEventListener", (real, self, args) => {
  quietly(() => givesClues(args[0]) && args[1] && track(self ?? window, args[0], args[1], false));
  return apply(real, self, args);
});
for (const owner of [HTMLElement.prototype, SVGElement.prototype, Document.prototype, window]) {
  for (const type of new window.Set([...keys(LISTENER_KINDS), ...CLUE_TYPES])) {
    const property = getOwnPropertyDescriptor(owner, `on${type}`);
    if (!property) continue;
    wrap(property, "set", (real, self, args) => {
      quietly(() =>
        args[0] && owner !== window && LISTENER_KINDS[type] && note(self, LISTENER_KINDS[type], args[0])
      );
      quietly(() => givesClues(type) && track(self ?? window, type, PROPERTY, true));
      return apply(real, self, args);
    });
    defineProperty(owner, `on${type}`, property);
  }
}
