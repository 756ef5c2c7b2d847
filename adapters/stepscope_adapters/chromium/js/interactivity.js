// This module gathers the evidence that a plain element reacts to the mouse: the listeners that
// instrumentation.js reports, and :hover rules. It also keeps what is reported about changes to nodes.

import { setClues } from "./causes.js";
import { isSelector, matches, tagOf } from "./dom.js";
import { askInstrumentation } from "./instrumentation_client.js";

export const reported = Object.fromEntries(
  ["click", "picks", "focus", "hover", "ticks", "clock", "touched"].map((kind) => [kind, new WeakSet()]),
);
export const delegations = new Map();
let listeners = 0;
export const listenerCount = () => listeners;
// By node: the classes and attributes that come and go with timers, the mouse or the focus.
export const volatile = new WeakMap();

export function collectReports() {
  askInstrumentation("reports?", {
    report(event) {
      const [node] = event.composedPath();
      const [kind, ...details] = String(event.detail).split("\n");
      if (kind === "clues") return void setClues(node, details);
      if (kind === "volatile")
        return void volatile.set(node, (volatile.get(node) ?? new Set()).add(details[0]));
      if ((kind === "click" || kind === "hover") && !reported[kind].has(node)) listeners++;
      reported[kind]?.add(node);
      for (const selector of details.filter(isSelector)) {
        delegations.set(node, (delegations.get(node) ?? new Set()).add(selector));
      }
    },
  });
}

// The elements that delegating listeners look for.
export function delegatedTargets() {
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
export function hoverTests() {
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

export const listens = (element) =>
  reported.click.has(element) ||
  (element.hasAttributes() &&
    ["onclick", "onmousedown", "onmouseup"].some((name) => element.hasAttribute(name)));

export const likeSiblings = (element) =>
  [element.previousElementSibling, element.nextElementSibling].filter(
    (other) => other && tagOf(other) === tagOf(element) && other.classList[0] === element.classList[0],
  );
export const hasLikeSibling = (element) => likeSiblings(element).length > 0;
