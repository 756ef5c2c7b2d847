// The tree as it is drawn (through shadow roots and slots), rectangles, and hit tests.
// The files beside this one, except hook.js, are joined into one function; `api` is what Python calls.

const DOCUMENT = crypto.getRandomValues(new Uint32Array(2)).join("-");

api.call = async (name, args) =>
  JSON.stringify((await api[name](...args)) ?? null).replace(
    /\\\\|\\ud[89a-f][0-9a-f]{2}/g,
    (escape) => (escape.length === 2 ? escape : "\ufffd"), // only half an emoji is ever escaped
  );

// Numbers belong to nodes, never to positions, so another node cannot inherit one.
const numbers = new WeakMap();
const numbered = new Map();
let lastNumber = 0;

function numberOf(node) {
  if (!numbers.has(node)) numbers.set(node, ++lastNumber);
  numbered.set(numbers.get(node), node);
  return numbers.get(node);
}
api.node = (number) => numbered.get(number);

// A form's fields hide its properties: in a form with a field named "children", form.children is that field.
const getter = (type, name) =>
  Function.prototype.call.bind(Object.getOwnPropertyDescriptor(type.prototype, name).get);
const firstChildOf = getter(Node, "firstChild");
const parentNodeOf = getter(Node, "parentNode");
const tagOf = getter(Element, "localName");
const matches = Function.prototype.call.bind(Element.prototype.matches);
const attributeOf = Function.prototype.call.bind(Element.prototype.getAttribute);

function childrenOf(element, tag = tagOf(element)) {
  if (tag === "slot" && element.assignedNodes?.().length) return element.assignedNodes();
  const children = [];
  for (let child = firstChildOf(element.shadowRoot ?? element); child; child = child.nextSibling)
    children.push(child);
  // A closed <details> draws only its summary.
  return tag === "details" && !element.open
    ? children.filter((child) => child.localName === "summary")
    : children;
}

function parentOf(node) {
  const parent = node.assignedSlot ?? parentNodeOf(node);
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

function within(node, ancestor) {
  while (node && node !== ancestor) node = parentOf(node);
  return !!node;
}

function activeElement() {
  let active = document.activeElement;
  while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
  return active === document.body && !document.hasFocus() ? null : active;
}

function isSelector(selector) {
  try {
    document.createDocumentFragment().querySelector(selector);
    return true;
  } catch {
    return false;
  }
}

const screenRect = () => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight });

const overlap = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});
// One pixel is what text for screen readers is cut down to.
const hasArea = (rect) => rect.right - rect.left > 1 && rect.bottom - rect.top > 1;
const meets = (a, b) =>
  Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1 &&
  Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1;
const encloses = (outer, inner) =>
  inner.top >= outer.top &&
  inner.bottom <= outer.bottom &&
  inner.left >= outer.left &&
  inner.right <= outer.right;

function rectOf(element) {
  const { left, top, right, bottom } = element.getBoundingClientRect();
  return { left, top, right, bottom };
}

function elementAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  while (hit?.shadowRoot) {
    const inner = hit.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === hit) break;
    hit = inner;
  }
  return hit;
}

const SPOTS = [
  [0.5, 0.5],
  [0.15, 0.5],
  [0.85, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
  [0.04, 0.1],
  [0.96, 0.1],
  [0.04, 0.9],
  [0.96, 0.9],
];
const MIDDLE = SPOTS.slice(0, 1);

// A point of `rects` inside `clip` where the topmost element is one that `accepts`.
function findPoint(rects, clip, accepts, spots = SPOTS) {
  for (const rect of rects) {
    const part = overlap(rect, clip);
    if (!hasArea(part)) continue;
    for (const [across, down] of spots) {
      const x = Math.floor(part.left + (part.right - part.left) * across);
      const y = Math.floor(part.top + (part.bottom - part.top) * down);
      if (accepts(elementAt(x, y))) return [x, y];
    }
  }
  return null;
}

// Where a frame's own pixels lie in this document.
function frameGeometry(holder) {
  const rect = rectOf(holder);
  const style = getComputedStyle(holder);
  const scale = (rect.right - rect.left) / holder.offsetWidth || 1;
  return {
    x: rect.left + (holder.clientLeft + parseFloat(style.paddingLeft)) * scale,
    y: rect.top + (holder.clientTop + parseFloat(style.paddingTop)) * scale,
    scale,
  };
}
