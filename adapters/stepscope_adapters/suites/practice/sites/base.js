const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const query = new URLSearchParams(location.search);
const slug = (name) => name.toLowerCase().replaceAll(" ", "-");
const each = (items, render) => items.map(render).join("");
const has = (text, words) => text.toLowerCase().includes(words.trim().toLowerCase());

/** Makes typed text safe to put in markup. */
const plain = (text) => String(text).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Listens on the document, so that a handler outlives a redraw. */
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest(selector);
    if (target) handle(target, event);
  });
}

function onSubmit(selector, handle) {
  on("submit", selector, (form, event) => {
    event.preventDefault();
    handle(new FormData(form), form);
  });
}

const receipt = (title, rows) => `<section class="card"><h1>${title}</h1><dl id="receipt">
  ${each(Object.entries(rows), ([term, value]) => `<dt>${term}</dt><dd>${plain(value)}</dd>`)}</dl></section>`;

/** Offers matching names under a field after a short delay, as a server would. */
function suggest(field, names, choose) {
  const list = field.closest(".suggesting").querySelector("[role=listbox]");
  let timer;
  const show = (found) => {
    list.innerHTML = each(found, (name) => `<li role="option">${name}</li>`);
    field.ariaExpanded = found.length > 0;
  };
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => show(field.value ? names.filter((name) => has(name, field.value)) : []), 120);
  });
  field.addEventListener("blur", () => {
    clearTimeout(timer);
    show([]);
  });
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", ({ target }) => {
    if (target === list) return;
    field.value = target.textContent;
    show([]);
    choose?.(field.value);
  });
}
