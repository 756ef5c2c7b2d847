// This module tries selectors on documents that the browser adapter's document_record.js wrote.
// Nothing in them loads or runs.

export default function matchesIn(documents, selectors, valued) {
  const STRUCTURAL =
    /^:(not|is|where|has|root|scope|empty|(nth|first|last|only)-[a-z-]+|(any-)?link|visited|lang|dir|required|optional|host)$/;
  // Escapes and strings are passed over, since a colon in them is only text.
  const TOKEN = /\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|::?[\w-]+/gs;
  const tidy = (text) => text.replace(/\s+/g, " ").trim();
  const parser = new DOMParser();

  function setAttribute(element, name, value) {
    try {
      element.setAttribute(name, value);
    } catch {
      // The parser takes names such as @click, which older browsers refuse here.
      const holder = parser.parseFromString(`<p ${name}>`, "text/html").body.firstElementChild;
      const attribute = /** @type {Attr} */ (holder.attributes[0].cloneNode());
      attribute.value = value;
      element.setAttributeNode(attribute);
    }
  }

  function rebuilt({ quirks, nodes, states }) {
    const inert = parser.parseFromString(quirks ? "" : "<!doctype html>", "text/html");
    const create = (name) => Document.prototype[name].bind(inert);
    const [element, foreign, text] = ["createElement", "createElementNS", "createTextNode"].map(create);
    inert.documentElement.remove();
    const made = [];
    for (const record of nodes) {
      const parent = made[record.parent] ?? inert;
      if (record.shadow) {
        made.push(parent.attachShadow({ mode: "open" }));
        continue;
      }
      const node = !record.tag
        ? text(record.text)
        : record.namespace === undefined
        ? element(record.tag)
        : foreign(record.namespace, record.tag);
      for (const [name, value] of record.attributes ?? []) setAttribute(node, name, value);
      made.push(Node.prototype.appendChild.call(parent, node));
    }
    for (const { state, nodes } of states)
      for (const position of nodes)
        Element.prototype.setAttribute.call(made[position], `stepscope-${state}`, "");
    return { inert, records: new Map(made.map((node, position) => [node, nodes[position]])) };
  }

  function withStates(selector, states) {
    return selector.replace(TOKEN, (token) => {
      const name = token.toLowerCase();
      if (!name.startsWith(":") || name.startsWith("::") || STRUCTURAL.test(name)) return token;
      const known = states.find(({ state }) => `:${state}` === name);
      if (!known) throw new Error(`${token} was not stored with the page`);
      return known.except ? `:not([stepscope-${known.state}])` : `[stepscope-${known.state}]`;
    });
  }

  function rootsUnder(root) {
    const hosts = [...root.querySelectorAll("*")].filter((element) => element.shadowRoot);
    return [root, ...hosts.flatMap((host) => rootsUnder(host.shadowRoot))];
  }

  const matches = Object.fromEntries(selectors.map((selector) => [selector, []]));
  try {
    for (const stored of documents) {
      const { inert, records } = rebuilt(stored);
      for (const root of rootsUnder(inert)) {
        for (const selector of selectors) {
          for (const element of root.querySelectorAll(withStates(selector, stored.states))) {
            const { shown, value = null, password } = records.get(element);
            if (password && valued.includes(selector))
              throw new Error("a password field's value is not stored");
            const text = Array.isArray(shown) ? stored.pieces.slice(...shown).join("") : shown;
            matches[selector].push({
              text: tidy(text ?? element.textContent),
              value,
              visible: text !== undefined,
            });
          }
        }
      }
    }
  } catch (error) {
    return { trouble: error.message };
  }
  return { matches };
}
