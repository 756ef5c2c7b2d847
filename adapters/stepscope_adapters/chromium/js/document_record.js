// This module writes a document as data, with what its style sheets and layout made of each element.
// The engine's stored_page.js tries new selectors on that, and so needs neither sheets, fonts nor images.

import { isInput } from "./controls.js";
import { firstChildOf, getter, isSelector, tagOf } from "./dom.js";
import { isVisible, matchedValue, visibleText } from "./visibility.js";

const MAX_RECORDED_NODES = 200000;

// The pseudo-classes that do not follow from the tree and its attributes.
const STATES = [
  ..."checked default indeterminate disabled enabled read-only read-write placeholder-shown".split(" "),
  ..."valid invalid user-valid user-invalid in-range out-of-range autofill defined target".split(" "),
  ..."focus focus-within focus-visible hover active open modal popover-open fullscreen".split(" "),
];

const attributesOf = getter(Element, "attributes");
const nextSiblingOf = getter(Node, "nextSibling");
const shadowOf = getter(Element, "shadowRoot");
const namespaceOf = getter(Element, "namespaceURI");

function elementRecord(element, spans) {
  const visible = isVisible(element);
  const isPassword = isInput(element) && element.type === "password";
  const attributes = [...attributesOf(element)].filter(({ name }) => !(isPassword && name === "value"));
  const namespace = namespaceOf(element);
  return {
    tag: tagOf(element),
    namespace: namespace === "http://www.w3.org/1999/xhtml" ? undefined : namespace,
    attributes: attributes.length ? attributes.map(({ name, value }) => [name, value]) : undefined,
    shown: visible ? (spans.get(element) ?? visibleText(element).join(" ")) : undefined,
    value: isPassword ? undefined : (matchedValue(element) ?? undefined),
    password: isPassword || undefined,
  };
}

// Each node names its parent by position, so that a deep page gives no deep JSON.
export function documentRecord({ pieces, spans }) {
  const [nodes, positions] = [[], new Map()];
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  /** @type {[Node, number][]} */
  const waiting = document.documentElement ? [[document.documentElement, -1]] : [];
  while (waiting.length) {
    if (nodes.length > MAX_RECORDED_NODES) return null;
    const [node, parent] = waiting.pop();
    const position = nodes.length;
    if (node instanceof Text) nodes.push({ parent, text: node.data });
    else if (node instanceof ShadowRoot) {
      nodes.push({ parent, shadow: true });
      roots.push(node);
    } else if (node instanceof Element) {
      nodes.push({ parent, ...elementRecord(node, spans) });
      positions.set(node, position);
    }
    const children = node instanceof Element && shadowOf(node) ? [shadowOf(node)] : [];
    for (let child = firstChildOf(node); child; child = nextSiblingOf(child)) children.push(child);
    for (const child of children.reverse()) waiting.push([child, position]);
  }
  const having = (state) => roots.flatMap((root) => [...root.querySelectorAll(`:${state}`)]);
  // Nearly every element is read-only and defined, so these two list the exceptions.
  const states = STATES.filter((state) => isSelector(`:${state}`)).map((state) => {
    const except = state === "read-only" || state === "defined";
    return { state, except, nodes: having(except ? `not(:${state})` : state).map((e) => positions.get(e)) };
  });
  return { quirks: document.compatMode === "BackCompat", nodes, pieces, states };
}
