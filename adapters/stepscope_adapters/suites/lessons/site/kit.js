// What the made-up sites share: routing, controls, and a record of what was done, for the grader.

const values = {};
const done = [];
const handlers = [];
let [current, notice, dialog, acted] = [null, "", null, false];

const each = (items, show) => items.map(show).join(" ");
const rows = (text) => text.split(";").map((row) => row.split("|").map((cell) => cell.trim()));
const words = (text) => text.split("|");
const has = (text, part) => String(text).toLowerCase().includes((part ?? "").toLowerCase());
const handler = (action) => handlers.push(action) - 1;
const route = () => decodeURIComponent(location.hash.slice(2)).split("/");

const link = (label, to = `info/${label}`) => `<a href="#/${to}">${label}</a>`;
const links = (labels, page = "info") => each(words(labels), (label) => link(label, `${page}/${label}`));
const button = (label, action, more = "") => `<button type="button" data-click="${handler(action)}" ${more}>${label}</button>`;
const action = (label, work) => `<a href="#" data-click="${handler(work)}">${label}</a>`;
const list = (items) => `<ul>${each(items, (item) => `<li>${item}</li>`)}</ul>`;
const cards = (items) => `<div class="cards">${each(items, (item) => `<article>${item}</article>`)}</div>`;
const cells = (row, tag) => `<tr>${each(row, (cell) => `<${tag}>${cell}</${tag}>`)}</tr>`;
const table = (head, body) => `<table>${cells(head, "th")}${each(body, (row) => cells(row, "td"))}</table>`;
const beside = (side, main) => `<div class="beside"><aside>${side}</aside><div>${main}</div></div>`;
const live = (html) => `<div data-live>${html}</div>`;

const SENTENCES = words(
  "This page was last reviewed in the spring.|Most people find what they need within a few minutes.|" +
    "Details may differ from one region to another.|Our team reads every piece of feedback.|" +
    "The next paragraphs give some background.|Nothing here replaces professional advice.|" +
    "Earlier versions are kept for reference.",
);
const prose = (count) => each([...Array(count).keys()], (n) => `<p class="prose">${SENTENCES[n % 7]} ${SENTENCES[(n + 3) % 7]}</p>`);

const held = (name, first) => `name="${name}" value="${values[name] ?? first}"`;
const field = (label, type = "text", first = "", more = "") =>
  `<p><label>${label} <input type="${type}" ${held(label, first)} ${more}></label></p>`;
const needed = (label, type = "text") => field(label, type, "", "required");
const bare = (hint, type = "text") => `<input type="${type}" placeholder="${hint}" ${held(hint, "")}>`;
const area = (label) => `<p><label>${label} <textarea name="${label}">${values[label] ?? ""}</textarea></label></p>`;
const select = (label, options, name = label) =>
  `<p><label>${label} <select name="${name}">` +
  each(words(options), (option) => `<option ${values[name] === option ? "selected" : ""}>${option}</option>`) +
  "</select></label></p>";
const box = (name, on = false, more = "") => `<input type="checkbox" name="${name}" ${(values[name] ?? on) ? "checked" : ""} ${more}>`;
const tick = (label, on = false, more = "") => `<p><label>${box(label, on, more)} ${label}</label></p>`;
const ticks = (labels) => each(words(labels), (label) => tick(label));
const toggle = (label, on = false) => tick(label, on, 'role="switch"');
const radios = (legend, options, first) =>
  `<fieldset><legend>${legend}</legend>` +
  each(words(options), (option) => {
    const on = (values[legend] ?? first) === option ? "checked" : "";
    return `<label><input type="radio" name="${legend}" value="${option}" ${on}> ${option}</label>`;
  }) +
  "</fieldset>";

// Takes effect only once a suggestion is picked.
function suggest(label, options) {
  const typed = values[label];
  const found = typed && values[`${label} picked`] !== typed ? words(options).filter((option) => has(option, typed)) : [];
  const pick = (option) => handler(() => (values[label] = values[`${label} picked`] = option));
  const shown = each(found, (option) => `<div role="option" data-click="${pick(option)}">${option}</div>`);
  return field(label, "text", "", 'role="combobox" autocomplete="off"') + live(`<div role="listbox">${shown}</div>`);
}

// `send` is given the fields that were changed, as text.
const form = (html, label, send) => `<form data-send="${handler(send)}">${html} ${label && `<button>${label}</button>`}</form>`;
const search = (hint, label, page = "search") => form(bare(hint, "search"), label, () => go(`${page}/${values[hint].toLowerCase()}`));
const fold = (label, html) =>
  `<div>${button(label, () => (values[label] = !values[label]), `name="${label}" aria-expanded="${!!values[label]}"`)}
  ${values[label] ? `<div>${html}</div>` : ""}</div>`;
const tabs = (labels, now, page) =>
  `<div role="tablist">${each(words(labels), (tab) => button(tab, () => go(`${page}/${tab}`), `role="tab" aria-selected="${tab === now}"`))}</div>`;
const ask = (question, yes, work, no = "Cancel") => {
  dialog = () => `<p>${question}</p>${button(no, close)} ${button(yes, () => (close(), work()))}`;
};
const close = () => (dialog = null);
const open = (show) => (dialog = show);

function paged(items, size, to, number, show, [back, on] = ["Previous", "Next"], numbered = true) {
  const [page, last] = [+(number || 1), Math.ceil(items.length / size)];
  const numbers = numbered ? each([...Array(last).keys()], (n) => (n + 1 === page ? page : link(n + 1, `${to}/${n + 1}`))) : `Page ${page} of ${last}`;
  const pager = `<nav>${page > 1 ? link(back, `${to}/${page - 1}`) : ""} ${numbers} ${page < last ? link(on, `${to}/${page + 1}`) : ""}</nav>`;
  return show(items.slice((page - 1) * size, page * size)) + (last > 1 ? pager : "");
}

function did(what, message = "", to = null) {
  if (to !== null) go(to);
  if (what) done.push(what);
  [notice, acted] = [message, true];
}

function go(to) {
  history.pushState(null, "", `#/${to}`);
  arrive();
}

function arrive() {
  [notice, dialog, acted] = ["", null, false];
  scrollTo(0, 0);
}

const changes = (root) =>
  [...new Set([...root.querySelectorAll("[name]")].map((control) => control.name))]
    .filter((name) => name in values && values[name] !== "")
    .map((name) => `${name}=${values[name]}`.toLowerCase())
    .join(", ");

function render() {
  const [page, ...parts] = route();
  const info = (title) => [title, prose(3)];
  const [title, html] = (current.pages[page || "home"] ?? info)(...parts);
  document.title = (current.title ?? "@").replace("@", title);
  return `<header>${current.header()}</header>
    <main><h1>${title}</h1>${notice && `<p role="status">${notice}</p>`}${html}</main>
    <footer>${current.footer?.() ?? ""} <p>A made-up site for trying browser agents. Nothing on it is real, and nothing that is typed here leaves this page.</p></footer>
    ${dialog ? `<div class="cover"><div role="dialog" aria-modal="true">${dialog()}</div></div>` : ""}`;
}

// All that was done, and then, unless the last step did something, where the visitor stands.
function record() {
  const set = [...document.querySelectorAll("main, header > p")].map(changes);
  const place = acted ? [] : [`at ${route().join("/")}`, ...set, dialog && "dialog open"];
  document.querySelector("#record").value = [...done.toSorted(), ...place].filter(Boolean).join("; ");
}

function draw() {
  document.querySelector("#site").innerHTML = render();
  record();
}

function site(description) {
  current = description;
  document.body.innerHTML = '<div id="site"></div><input id="record" type="hidden">';
  addEventListener("hashchange", () => (arrive(), draw()));
  addEventListener("click", (event) => {
    const target = event.target.closest("[data-click]");
    if (!target) return;
    event.preventDefault();
    handlers[target.dataset.click]();
    draw();
  });
  addEventListener("submit", (event) => {
    event.preventDefault();
    handlers[event.target.dataset.send](changes(event.target));
    draw();
  });
  addEventListener("input", ({ target }) => {
    values[target.name] = target.type === "checkbox" ? target.checked : target.value;
    acted = false;
    // Only the live parts are drawn again, so that the field keeps the keyboard.
    const fresh = Object.assign(document.createElement("div"), { innerHTML: render() }).querySelectorAll("[data-live]");
    document.querySelectorAll("[data-live]").forEach((part, at) => part.replaceWith(fresh[at]));
    record();
  });
  current.start?.(...route());
  draw();
}
