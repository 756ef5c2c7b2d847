// Signs that a plain element reacts to the mouse: listeners, which hook.js reports, and :hover rules.

const signs = Object.fromEntries(
  ["click", "picks", "focus", "hover", "ticks", "clock", "touched"].map((sign) => [sign, new WeakSet()]),
);
const delegations = new Map();
let signsHeard = 0;
// By node: the classes and attributes that come and go with timers, the mouse or the focus.
const restless = new WeakMap();

// Asks hook.js a question, and passes on the events that it answers with before this returns.
function askHook(question, answers) {
  const entries = Object.entries(answers);
  for (const [name, answer] of entries) addEventListener(`stepscope:${name}`, answer, true);
  dispatchEvent(new CustomEvent(`stepscope:${question}`));
  for (const [name, answer] of entries) removeEventListener(`stepscope:${name}`, answer, true);
}

function collectSigns() {
  askHook("signs?", {
    sign(event) {
      const [node] = event.composedPath();
      const [sign, ...details] = String(event.detail).split("\n");
      if (sign === "restless")
        return void restless.set(node, (restless.get(node) ?? new Set()).add(details[0]));
      if ((sign === "click" || sign === "hover") && !signs[sign].has(node)) signsHeard++;
      signs[sign]?.add(node);
      for (const selector of details.filter(isSelector)) {
        delegations.set(node, (delegations.get(node) ?? new Set()).add(selector));
      }
    },
  });
}

// The elements that delegating listeners look for.
function delegatedTargets() {
  const targets = new Set();
  for (const [host, selectors] of delegations) {
    if (!host.isConnected) delegations.delete(host);
    else
      for (const found of (host.shadowRoot ?? host).querySelectorAll([...selectors].join()))
        targets.add(found);
  }
  return targets;
}

const hoverRules = new WeakMap();

function hoverRulesOf(sheet) {
  let rules;
  try {
    rules = sheet.cssRules;
  } catch {
    return []; // from another origin
  }
  if (hoverRules.get(sheet)?.count === rules.length) return hoverRules.get(sheet).found;
  const found = [];
  const visit = (rule) => {
    if (!rule.selectorText) return [...(rule.cssRules ?? [])].forEach(visit);
    if (!rule.selectorText.includes(":hover") || /::|:before|:after/.test(rule.selectorText)) return;
    const { display, visibility, opacity, cursor } = rule.style;
    for (const selector of rule.selectorText.split(",")) {
      const [host, inner] = selector.split(":hover");
      if (inner === undefined || !isSelector(host) || !isSelector(host + inner)) continue;
      if (!inner.trim()) found.push([cursor === "pointer" ? "openers" : "lit", host]);
      else if ((display && display !== "none") || visibility === "visible") found.push(["openers", host]);
      if (+opacity > 0) found.push(["faded", host + inner]);
    }
  };
  [...rules].forEach(visit);
  hoverRules.set(sheet, { count: rules.length, found });
  return found;
}

// Tests for three kinds of element: those that open something under the mouse, those that only light up,
// and those that fade in.
function hoverTests() {
  const selectors = { openers: [], lit: [], faded: [] };
  for (const sheet of [...document.styleSheets, ...document.adoptedStyleSheets]) {
    for (const [kind, selector] of hoverRulesOf(sheet)) selectors[kind].push(selector);
  }
  const test = (kind) => {
    const selector = selectors[kind].join();
    return selector ? (element) => matches(element, selector) : () => false;
  };
  return { opens: test("openers"), lights: test("lit"), fadesIn: test("faded") };
}

const listens = (element) =>
  signs.click.has(element) ||
  (element.hasAttributes() &&
    ["onclick", "onmousedown", "onmouseup"].some((name) => element.hasAttribute(name)));

const likeSiblings = (element) =>
  [element.previousElementSibling, element.nextElementSibling].filter(
    (other) => other && tagOf(other) === tagOf(element) && other.classList[0] === element.classList[0],
  );
const hasLikeSibling = (element) => likeSiblings(element).length > 0;
