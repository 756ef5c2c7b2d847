// This module instruments a page, to learn what cannot be seen from outside: which nodes listen for clicks,
// which timers and requests the last action set off, and what caused a change. It runs in the page's own
// world, before the page's scripts. The reader lives in another world, so the two talk through DOM events.

import { CLUE_TYPES, cluesIn, givesClues } from "./listener_clues.js";

const { apply, getOwnPropertyDescriptor, defineProperty } = Reflect;
const unbound = (method) => (self, ...args) => apply(method, self, args);
const listen = unbound(EventTarget.prototype.addEventListener);
const dispatch = unbound(EventTarget.prototype.dispatchEvent);
const sourceOf = unbound(Function.prototype.toString);
const then = unbound(Promise.prototype.then);
const now = performance.now.bind(performance);
const { CustomEvent, Error, Node, Proxy, URL, WeakMap, WeakRef } = window;
const { keys } = Object;
// These collections keep today's methods, whatever the page does to the originals.
/** @returns {any} */
function ownCopyOf(Type) {
  class Own extends Type {}
  Object.defineProperties(Own.prototype, Object.getOwnPropertyDescriptors(Type.prototype));
  return Own;
}
const [Map, Set] = [ownCopyOf(window.Map), ownCopyOf(window.Set)];
const send = (target, name, detail) =>
  dispatch(target, new CustomEvent(`stepscope:${name}`, { detail, composed: true }));

// A proxy keeps the name and length of what it wraps, and still reads as native code.
function wrap(owner, name, around) {
  if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply: around });
}
function quietly(work) {
  try {
    return work();
  } catch {
    // An error of ours must never reach the page.
  }
}

// Listeners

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

function note(target, kind, listener) {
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

function sendReports() {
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

// Work. Each timer and request remembers the work that started it. It is waited for if that chain
// begins at the latest action or at the load, and does not repeat itself as clocks and polls do.

const MAX_TIMER = 1000;
const MAX_MOTION = 600;
const FRAME = 50;
const pending = new Set();
const timers = new Map();
const frames = new Map();
const load = { at: now() };
let action = load;
let running = null;
let changedAt = -Infinity;
let stopped = "";

// What runs stays known through its promise callbacks, until the next task.
const { port1, port2 } = new MessageChannel();
const nextTask = port2.postMessage.bind(port2);
let entered = 0;
port1.onmessage = ({ data }) => {
  if (data === entered) running = null;
};
function enter(work) {
  running = work;
  nextTask(++entered);
}

function start(name, key, { motion = false, repeats = false, long = false, cycles = 1 } = {}) {
  let depth = 0;
  for (let cause = running; cause; cause = cause.cause) {
    depth++;
    if (cause.key === key && --cycles === 0) repeats = true;
  }
  const ours = !running || (running.action === action && running.awaited);
  const awaited = ours && !long && (motion || (!repeats && depth < 12));
  const work = { name, key, action, awaited, repeats: repeats || !!running?.repeats };
  if (motion) work.until = running?.until ?? now() + MAX_MOTION;
  if (awaited) pending.add(work);
  work.cause = depth < 12 ? running : null;
  return work;
}

function timed(real, self, args, ids, work, once) {
  const callback = args[0];
  args[0] = function (...values) {
    if (once) end(ids, id);
    enter(work);
    return apply(callback, this, values);
  };
  const id = apply(real, self, args);
  ids.set(id, work);
  return id;
}
function end(ids, id) {
  pending.delete(ids.get(id));
  ids.delete(id);
}

wrap(window, "setTimeout", (real, self, args) => {
  if (typeof args[0] !== "function") return apply(real, self, args);
  const delay = +args[1] || 0;
  const { name } = args[0];
  const key = `${delay} ${sourceOf(args[0])}`;
  // A clock shows itself at its first tick, when it passes the function that is running.
  const repeats = delay > FRAME && !!name && !!quietly(() => new Error().stack.includes(`at ${name} (`));
  const again = delay <= FRAME && running?.key === key;
  const cycles = key.includes("[native code]") ? 2 : 1; // all awaited sleeps look alike
  const work = start("timer", key, {
    repeats: repeats || again,
    motion: again,
    long: delay > MAX_TIMER,
    cycles,
  });
  return timed(real, self, args, timers, work, true);
});
wrap(window, "setInterval", (real, self, args) => {
  if (typeof args[0] !== "function") return apply(real, self, args);
  const work = start("timer", "interval", { repeats: true, motion: !(args[1] > FRAME) });
  return timed(real, self, args, timers, work, false);
});
wrap(window, "requestAnimationFrame", (real, self, args) => {
  if (typeof args[0] !== "function") return apply(real, self, args);
  return timed(real, self, args, frames, start("frame", "frame", { motion: true }), true);
});
for (
  const [name, ids] of [
    ["clearTimeout", timers],
    ["clearInterval", timers],
    ["cancelAnimationFrame", frames],
  ]
) {
  wrap(window, name, (real, self, args) => {
    end(ids, args[0]);
    return apply(real, self, args);
  });
}

function request(method, address) {
  const url = quietly(() => new URL(address, document.baseURI));
  const name = `${method} ${url?.origin}${url?.pathname}`;
  return start(name, name, { cycles: 2 });
}
function finish(work) {
  pending.delete(work);
  enter(work);
}
// The page gets a promise of its own, so that a rejection it ignores is still reported to it.
const following = (promise, work) =>
  then(
    promise,
    (value) => (finish(work), value),
    (error) => {
      finish(work);
      throw error;
    },
  );

wrap(window, "fetch", (real, self, args) => {
  const promise = apply(real, self, args);
  return following(promise, request(args[1]?.method ?? args[0]?.method ?? "GET", args[0]?.url ?? args[0]));
});
for (const name of ["json", "text", "blob", "arrayBuffer", "formData"]) {
  wrap(
    Response.prototype,
    name,
    (real, self, args) =>
      following(apply(real, self, args), start(running?.name ?? "body", `body ${self.url}`, { cycles: 2 })),
  );
}
const opened = new WeakMap();
wrap(XMLHttpRequest.prototype, "open", (real, self, args) => {
  const result = apply(real, self, args);
  const first = !opened.has(self);
  pending.delete(opened.get(self)?.work);
  opened.set(self, { method: args[0], address: args[1] });
  const done = () => self.readyState === 4 && opened.get(self).work && finish(opened.get(self).work);
  if (first) listen(self, "readystatechange", done, true);
  return result;
});
wrap(XMLHttpRequest.prototype, "send", (real, self, args) => {
  const sent = opened.get(self);
  if (sent && self.readyState === 1) sent.work ??= request(sent.method, sent.address);
  return apply(real, self, args);
});

// Changes

const ticking = new WeakSet();
const rewrites = new WeakMap();
// A frame's load goes on with the work that put it there, so that a frame that replaces itself is a cycle.
const insertedBy = new WeakMap();
const frameLoaded = ({ target }) => insertedBy.has(target) && enter(insertedBy.get(target));
let actions = 0;

// A fast interval counts as animation, and so as awaited, but one that began at the load is no action's.
const isTicking = () => !!running?.repeats && (!running.awaited || running.action === load);

// A loop may also redraw a number that actions change. A clock changes more often than actions can explain,
// or reads as a time.
const TIME = /\d:\d\d|\d\s?(s|secs?|seconds?)\b|\d{10}/;
function countRewrite(node) {
  if (!(node instanceof Element) || node.firstElementChild) return;
  const { text, times = 0 } = rewrites.get(node) ?? {};
  if (node.textContent === text || times === Infinity) return;
  const isClock = times > actions || (times > 0 && TIME.test(node.textContent));
  rewrites.set(node, { text: node.textContent, times: isClock ? Infinity : times + 1 });
  if (isClock) note(node, "clock");
}

new MutationObserver((records) => {
  if (!running) changedAt = now(); // from a message or an observer: more may follow
  for (let i = 0; i < records.length; i++) {
    const { target, type, addedNodes } = records[i];
    if (running && addedNodes[0] instanceof HTMLIFrameElement) insertedBy.set(addedNodes[0], running);
    if (target === document) connect(); // document.open() drops every listener
    const node = type === "characterData" ? target.parentNode : target;
    if (!node || !isTicking()) continue;
    if (!ticking.has(node)) note(node, "ticks");
    ticking.add(node);
    countRewrite(node);
  }
}).observe(document, { subtree: true, childList: true, characterData: true });

// Tells markup that an action changed from markup that follows a timer, the mouse or the focus.
const PASSING = /^(focus|blur|(mouse|pointer)(over|out|enter|leave|move))/;
const volatile = new WeakMap();
let touchesLeft = 0;

function noteVolatile(node, name) {
  if (!volatile.has(node)) volatile.set(node, new Set());
  if (!volatile.get(node).has(name)) note(node, `volatile\n${name}`);
  volatile.get(node).add(name);
}
function noteMarkup({ target, attributeName, oldValue, addedNodes }, isPassing, isTick) {
  if (!isPassing && !isTick) {
    for (const node of attributeName ? [target] : addedNodes)
      if (node.nodeType === 1 && touchesLeft-- > 0) note(node, "touched");
  } else if (attributeName === "class") {
    const before = (oldValue ?? "").split(/\s+/);
    for (const name of [...before, ...target.classList])
      if (name && before.includes(name) !== target.classList.contains(name)) noteVolatile(target, `.${name}`);
  } else if (attributeName) noteVolatile(target, attributeName);
  else if (isPassing) { for (const node of addedNodes) if (node.nodeType === 1) noteVolatile(node, "*"); }
}
const markup = new MutationObserver((records) => {
  // This runs right after each listener, while its event is still the current one.
  const [isPassing, isTick] = [PASSING.test(window.event?.type), isTicking()];
  if (isPassing || isTick || touchesLeft > 0)
    quietly(() => records.forEach((record) => noteMarkup(record, isPassing, isTick)));
});
const watchMarkup = (root) =>
  markup.observe(root, { subtree: true, childList: true, attributeOldValue: true });
watchMarkup(document);
wrap(Element.prototype, "attachShadow", (real, self, args) => {
  const root = apply(real, self, args);
  watchMarkup(root);
  return root;
});

function begin() {
  touchesLeft = 200;
  action = { at: now() };
  actions++;
  pending.clear();
  running = null;
  stopped = "";
}
function input(event) {
  if (event.isTrusted) enter({ action, awaited: true });
}
const sendAlive = () => send(window, "alive");
function sendWork() {
  const time = now();
  let names = time - changedAt < FRAME / 2 && time - action.at < MAX_MOTION ? "rendering\n" : "";
  pending.forEach((work) => {
    if (work.until < time) pending.delete(work);
    else names += `${work.name}\n`;
  });
  send(window, "work", names);
  send(window, "stopped", stopped);
  stopped = "";
}

function connect() {
  listen(window, "stepscope:begin", begin);
  listen(document, "load", frameLoaded, true);
  listen(window, "stepscope:alive?", sendAlive);
  listen(window, "stepscope:reports?", sendReports);
  listen(window, "stepscope:work?", sendWork);
  for (const type of ["pointerdown", "pointerup", "click", "keydown", "input", "scroll", "wheel", "drop"])
    listen(window, type, input, { capture: true, passive: true });
}
connect();

if (window.navigation) {
  listen(navigation, "navigate", (event) => {
    const { url } = event.destination;
    if (event.downloadRequest !== null) return void start("download", "download");
    if (window !== top || /^https?:/.test(url) || event.destination.sameDocument) return;
    if (event.cancelable && /^https?:/.test(location.href)) {
      event.preventDefault();
      stopped = url;
    }
  });
}
