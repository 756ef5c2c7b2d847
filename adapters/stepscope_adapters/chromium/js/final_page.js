// This module reads the whole page for the grader: its visible text, the selectors' matches, and its markup.

import { isInput, isTextField, isToggle, valueOf } from "./controls.js";
import { documentRecord } from "./document_record.js";
import { firstChildOf, isSelector } from "./dom.js";
import { status } from "./settle.js";
import { tidy } from "./text.js";
import { isVisible, matchedValue, resetVisibility, visibleText } from "./visibility.js";

function matchOf(element) {
  const visible = isVisible(element);
  return {
    text: tidy(visible ? visibleText(element).join(" ") : element.textContent),
    value: matchedValue(element),
    visible,
  };
}

function rootsUnder(root) {
  const hosts = [...root.querySelectorAll("*")].filter((element) => element.shadowRoot);
  return [root, ...hosts.flatMap((host) => rootsUnder(host.shadowRoot))];
}

// A copy in a document where nothing loads or runs, with form state and shadow roots written as markup.
function staticCopy(node, inert) {
  const copy = inert.importNode(node, node instanceof HTMLTemplateElement);
  if (node.nodeType !== Node.ELEMENT_NODE) return copy;
  if (node.shadowRoot) {
    const template = copy.appendChild(inert.createElement("template"));
    template.setAttribute("shadowrootmode", "open");
    for (const child of node.shadowRoot.childNodes) template.content.append(staticCopy(child, inert));
  }
  for (let child = firstChildOf(node); child; child = child.nextSibling)
    copy.appendChild(staticCopy(child, inert));
  if (isToggle(node)) copy.toggleAttribute("checked", node.checked);
  else if (isInput(node) && isTextField(node)) copy.setAttribute("value", valueOf(node));
  else if (node instanceof HTMLTextAreaElement) copy.textContent = node.value;
  else if (node instanceof HTMLOptionElement) copy.toggleAttribute("selected", node.selected);
  return copy;
}

function staticHtml() {
  if (!document.documentElement) return "";
  const doctype = document.doctype ? `<!DOCTYPE ${document.doctype.name}>` : "";
  return doctype +
    staticCopy(document.documentElement, document.implementation.createHTMLDocument()).outerHTML;
}

export const final = (selectors, withHtml) => {
  const invalid = selectors.find((selector) => !isSelector(selector));
  if (invalid !== undefined) return { invalid };
  resetVisibility();
  const roots = selectors.length ? rootsUnder(document) : [];
  const matching = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]).map(matchOf);
  const [frames, written] = [[], { pieces: [], spans: new Map() }];
  const texts = visibleText(document.documentElement, frames, written);
  let record = null;
  try {
    record = documentRecord(written);
  } catch {
    // Only a later regrade needs it, and says that it is missing.
  }
  return {
    url: location.href,
    title: document.title,
    texts,
    frames,
    loaded: document.readyState !== "loading",
    status: status(),
    matches: Object.fromEntries(selectors.map((selector) => [selector, matching(selector)])),
    html: withHtml ? staticHtml() : "",
    documents: [record],
  };
};
