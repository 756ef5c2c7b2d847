// This module finds an element's label: its accessible name, else the text that a person would take for it.

import { isField, isInput, isToggle } from "./controls.js";
import { attributeOf, hasArea, matches, parentOf, rectOf, tagOf } from "./dom.js";
import { hasLikeSibling, volatile } from "./interactivity.js";
import { editorFrames, isCodeEditor } from "./stand_ins.js";
import { cellOf, columnOf } from "./table_cells.js";
import { accessibleText, brief, generated, isUnread, tidy } from "./text.js";

const NEARBY_LIMIT = 80;
const MAX_GUESS = 400;
const DEFAULT_NAMES = { submit: "Submit", reset: "Reset", file: "Choose file" };
const CONTROLS = "input:not([type=hidden]), select, textarea, button, [contenteditable]";

function labelledBy(element) {
  const ids = attributeOf(element, "aria-labelledby");
  if (!ids) return "";
  const sources = ids
    .trim()
    .split(/\s+/)
    .map((id) => element.getRootNode().getElementById(id));
  const read = (source) =>
    source.ariaLabel || accessibleText(source, { evenHidden: !source.checkVisibility() });
  return tidy(sources.filter(Boolean).map(read).join(" "));
}

export const givenName = (element) => labelledBy(element) || tidy(element.ariaLabel ?? "");

export const isHandle = (element) =>
  !hasLikeSibling(element) &&
  !/[\p{L}\p{N}]/u.test(givenName(element) || attributeOf(element, "alt") || accessibleText(element));

// A wrapper that listens for clicks can hold a whole article, which is in the page's text already.
export function labelOf(item) {
  const { element, role, reason, draggable, placeName } = item;
  if (placeName) return placeName;
  const name = isCodeEditor(element) ? editorName(element) : nameOf(element, role);
  // A handle is known by the row that it moves.
  if (draggable && reason && isHandle(element)) {
    const row = parentOf(element);
    const text = brief(accessibleText(row, { skip: element, limit: MAX_GUESS }), MAX_GUESS);
    const isPlain = !item.others?.has(row) && !/resize/.test(getComputedStyle(element).cursor);
    if (text && row !== document.body) return isPlain ? text : `handle of ${text}`;
  }
  const isSymbol = reason === "part" && !/[\p{L}\p{N}]/u.test(name);
  if (isSymbol) return tidy(attributeOf(element, "title") ?? "") || name;
  return reason ? brief(name, MAX_GUESS) : name;
}

const PLACEHOLDERS = ["placeholder", "aria-placeholder", "data-placeholder"];
export const placeholderOf = (field) =>
  PLACEHOLDERS.map((name) => tidy(attributeOf(field, name) ?? "")).find(Boolean) ?? "";
export const placeholderRotates = (field) => PLACEHOLDERS.some((name) => volatile.get(field)?.has(name));

// A box to tick whose label is only a colour or a picture.
function swatchName(toggle, labels) {
  const titled = labels.flatMap((label) => [label, ...label.querySelectorAll("[title]")]);
  const title = titled.map((node) => givenName(node) || tidy(attributeOf(node, "title") ?? "")).find(Boolean);
  if (title || !toggle.name) return title;
  const group = [...toggle.getRootNode().querySelectorAll(`input[name="${CSS.escape(toggle.name)}"]`)];
  // Text beside only the first or the last of a group is about the whole group.
  const isNamedByText = () => nearbyText(toggle) && group.slice(0, 3).every(nearbyText);
  if (group.filter(isToggle).length < 2 || (labels.length ? isNamedByText() : nearbyText(toggle))) return "";
  const value = tidy(attributeOf(toggle, "value") ?? "");
  if (/^\p{L}/u.test(value)) return value;
  const picture = labels.map((label) => label.querySelector("img")).find(Boolean);
  return (picture && hint(picture)) || (value && `${toggle.name} ${value}`);
}

const labelText = (field) =>
  tidy([...(field.labels ?? [])].map((label) => accessibleText(label, { skip: field })).join(" "));

// A widget that is drawn after a hidden field has the name of that field.
function replacedName(widget) {
  for (let node = widget, level = 0; node && level < 3; node = parentOf(node), level++) {
    const field = node.previousElementSibling;
    if (
      field && matches(field, "select, textarea") && (field.ariaHidden === "true" || !hasArea(rectOf(field)))
    )
      return givenName(field) || labelText(field).replace(/\s*:$/, "");
  }
  return "";
}

function editorName(field) {
  const frame = editorFrames.get(field) ?? field.closest(".cm-editor") ?? field;
  // Ace names its text area after the place of the caret.
  const own = givenName(field).replace(/(, )?Cursor at row \d+$/, "") || labelText(field);
  return own || givenName(frame) || givenName(parentOf(frame)) || replacedName(frame) ||
    placeholderOf(field) ||
    nearbyText(frame) || "Code editor";
}

// In a table with headings, the text in the cell beside a field is another column's value.
function cellName(field) {
  const cell = cellOf(field);
  if (!cell || /[\p{L}\p{N}]/u.test(accessibleText(cell, { limit: NEARBY_LIMIT }))) return "";
  const isAlone = isToggle(field) && parentOf(cell).querySelectorAll(`input[type=${field.type}]`).length < 2;
  return isAlone ? "" : columnOf(cell);
}

function innerTitle(element) {
  const titled = [...element.querySelectorAll("[title]")].filter((inner) => inner.checkVisibility());
  return tidy(titled.map((inner) => attributeOf(inner, "title")).join(" "));
}

function nameOf(element, role) {
  const labels = element.labels?.length ? [...element.labels] : null;
  const named = (role === "combobox" && !isField(element) && replacedName(element)) || givenName(element) ||
    (labels && labelText(element));
  if (named) return named;
  const attribute = (name) => tidy(attributeOf(element, name) ?? "");
  if (isInput(element) && !isField(element)) {
    const own = element.type === "file" ? nearbyText(element) : attribute("alt") || attribute("value");
    return own || attribute("title") || DEFAULT_NAMES[element.type] || hint(element);
  }
  if (isField(element)) {
    return (
      attribute("title") ||
      hostName(element) ||
      placeholderOf(element) ||
      (isToggle(element) && swatchName(element, labels ?? [])) ||
      (element === document.body && tidy(window.frameElement?.getAttribute("title") ?? "")) ||
      cellName(element) ||
      nearbyText(element) ||
      attribute("name") ||
      hint(element)
    );
  }
  return (
    accessibleText(element, { skip: role === "treeitem" ? element.querySelector("[role=group]") : null }) ||
    attribute("alt") ||
    attribute("title") ||
    innerTitle(element) ||
    accessibleText(element, { evenHidden: true }) ||
    tidy(generated(element, "::before") + generated(element, "::after")) ||
    (["checkbox", "radio", "switch", "slider"].includes(role) && nearbyText(element)) ||
    (matches(element, "[tabindex][class*=slider-handle]") && nearbyText(element)) ||
    hiddenToggleName(element) ||
    hint(element)
  );
}

// A custom field is labelled from outside its shadow root.
function hostName(field) {
  const { host } = field.getRootNode();
  if (!host || host.shadowRoot?.querySelectorAll(CONTROLS).length !== 1) return "";
  const label = host.id && host.getRootNode().querySelector(`label[for="${CSS.escape(host.id)}"]`);
  return givenName(host) || (label ? accessibleText(label) : "");
}

// A drawn switch takes the name of the hidden box to tick that it stands for.
function hiddenToggleName(element) {
  const toggle = element.previousElementSibling;
  const isHidden = toggle && isToggle(toggle) && !hasArea(rectOf(toggle));
  return isHidden ? givenName(toggle) : "";
}

// The text on one side of a node, up to the next control.
function textBeside(node, side) {
  for (let other = node[side]; other; other = other[side]) {
    let text = other.nodeType === Node.TEXT_NODE ? tidy(other.data) : "";
    if (other.nodeType === Node.ELEMENT_NODE) {
      if (isUnread(other) || !other.checkVisibility()) continue;
      if (
        matches(other, CONTROLS) ||
        other.querySelector(CONTROLS) ||
        (tagOf(other) === "label" && other.control)
      )
        return null;
      text = accessibleText(other, { limit: NEARBY_LIMIT });
    }
    if (/[\p{L}\p{N}]/u.test(text)) return text.length <= NEARBY_LIMIT ? text : null;
  }
  return "";
}

// A word such as "as" or "to" goes on from the label before it, as in "resolve as".
function withLead(node, text) {
  const lead = /^\p{Ll}{1,4}$/u.test(text) && node.previousElementSibling;
  return lead && tagOf(lead) === "label" && lead.control ? `${accessibleText(lead)} ${text}` : text;
}

// A box to tick is named by what follows it, and other fields by what comes before.
function nearbyText(field) {
  const sides = isToggle(field) || field.ariaChecked
    ? ["nextSibling", "previousSibling"]
    : ["previousSibling", "nextSibling"];
  let node = field;
  for (let level = 0; level < 4 && node && node !== document.body; level++, node = parentOf(node)) {
    if (level && [...node.querySelectorAll(CONTROLS)].some((other) => other !== field && isField(other)))
      break;
    const texts = sides.map((side) => textBeside(node, side));
    const text = texts.find(Boolean);
    if (text) return withLead(node, text).replace(/\s*:$/, "");
  }
  return columnHeading(field);
}

function columnHeading(field) {
  const cell = field.closest("td");
  const heading = cell?.closest("table").rows[0].cells[cell.cellIndex];
  return heading && heading !== cell && !heading.querySelector(CONTROLS) ? accessibleText(heading) : "";
}

// What a label leaves unsaid: the title of a symbol, and the text beside a switch that only its class names.
export function explanationOf({ element, label }) {
  if (!/[\p{L}\p{N}]/u.test(label)) return tidy(attributeOf(element, "title") ?? "");
  return /toggle|switch/i.test(label) && label === hint(element) ? nearbyText(element) : "";
}

const FILLER = /^(fa[srb]?|bi|ui|js|btn|icons?|glyphicon|material|svg|img|png|gif|jpe?g|webp|[a-z]?\d*)$/i;

// For an icon with no name, the words that its author used for it.
function hint(element) {
  const picture = matches(element, "img, input") ? element : element.querySelector("img, use, [class]");
  for (const source of [element, picture].filter(Boolean)) {
    const file = (attributeOf(source, "src") ?? "")
      .replace(/^data:.*|\?.*/s, "")
      .split("/")
      .pop();
    const texts = [
      attributeOf(source, "title"),
      file,
      attributeOf(source, "data-icon"),
      attributeOf(source, "class"),
      attributeOf(source, "id"),
    ];
    for (const text of texts) {
      const words = (text ?? "").split(/[^\p{L}\p{N}]+/u).filter((word) => !FILLER.test(word));
      if (words.length && words.length <= 4) return [...new Set(words)].join(" ");
    }
  }
  return element instanceof SVGGeometryElement ? tagOf(element) : "";
}
