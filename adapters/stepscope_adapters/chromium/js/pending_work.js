// This module tracks a page's timers and requests. Each remembers the work that started it. It is waited for
// if that chain begins at the latest action or at the load, and does not repeat itself as clocks and polls do.

import { apply, listen, Map, now, quietly, send, Set, sourceOf, then, wrap } from "./builtins.js";

const { Error, URL, WeakMap } = window;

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
let changedInLoad = false;
let hasUntrackedWork = false;

// What runs stays known through its promise callbacks, until the next task.
const { port1, port2 } = new MessageChannel();
const nextTask = port2.postMessage.bind(port2);
let entered = 0;
port1.onmessage = ({ data }) => {
  if (data === entered) running = null;
};
export function enter(work) {
  running = work;
  nextTask(++entered);
}

export function start(name, key, { motion = false, repeats = false, long = false, cycles = 1 } = {}) {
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

// An observer of visibility first reports after the next frame, and a load can end without one.
const { requestAnimationFrame, setTimeout } = window;
let awaitsFrame = false;
wrap(IntersectionObserver.prototype, "observe", (real, self, args) => {
  if (!awaitsFrame && document.readyState !== "complete" && window === top) {
    awaitsFrame = true;
    requestAnimationFrame(() => setTimeout(() => (awaitsFrame = false)));
  }
  return apply(real, self, args);
});

function request(method, address) {
  const url = quietly(() => new URL(address, document.baseURI));
  const name = `${method} ${url?.origin}${url?.pathname}`;
  return start(name, name, { cycles: 2 });
}
export function finish(work) {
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

export const runningWork = () => running;

// A fast interval counts as animation, and so as awaited, but one that began at the load is no action's.
export const isTicking = () => !!running?.repeats && (!running.awaited || running.action === load);

// A change that no known work made came from a message or an observer, and more may follow.
export function noteChange() {
  if (running) return;
  changedAt = now();
  changedInLoad = document.readyState !== "complete";
}

// Nothing follows a change made during the load, unless the page has work that is not tracked.
export function noteUntrackedWork() {
  hasUntrackedWork = true;
}

export function beginWork() {
  action = { at: now() };
  pending.clear();
  running = null;
}

export function input(event) {
  if (event.isTrusted) enter({ action, awaited: true });
}

export function sendWork() {
  const time = now();
  const mayGoOn = time - changedAt < FRAME / 2 && (hasUntrackedWork || !changedInLoad);
  let names = mayGoOn && time - action.at < MAX_MOTION ? "rendering\n" : "";
  pending.forEach((work) => {
    if (work.until < time) pending.delete(work);
    else names += `${work.name}\n`;
  });
  send(window, "work", names);
}
