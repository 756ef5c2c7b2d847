// The whole page for the grader. Visible is what a reader could see or scroll to.

// A page stops scrolling while an overlay is up, but what it holds is not hidden by that.
function hasOverlay() {
  for (let node = elementAt(innerWidth / 2, innerHeight / 2); node; node = parentOf(node)) {
    if (getComputedStyle(node).position === "fixed") return true;
  }
  return false;
}

// Gives a function from an element to its `own` view, and the `view` of its children.
function viewFinder() {
  const views = new Views(screenRect(), hasOverlay());
  const known = new Map([[null, { view: views.page, outer: views.page }]]);
  return function viewsOf(element) {
    if (!known.has(element)) {
      const around = viewsOf(parentOf(element));
      const style = getComputedStyle(element);
      const own = views.of(element, style, style.position, around);
      known.set(element, {
        own,
        ...views.under(element, style, style.position, rectOf(element), own, around.outer),
      });
    }
    return known.get(element);
  };
}
let viewsOf = null;

function inReach(element) {
  const rects = [...element.getClientRects()].filter(hasArea);
  if (rects.length) return rects.some((rect) => meets(rect, viewsOf(element).own.reach));
  return childrenOf(element).some((child) => child instanceof Element && inReach(child));
}

const textInReach = (node, element) =>
  !/\S/.test(node.data) || meets(textRect(node), viewsOf(element).view.reach);

// The visible text of a subtree, in pieces that end where a frame's text belongs.
// `written` gets all that is written, and for each element where its own part of that starts and ends.
function visibleText(root, frames = [], written = null) {
  const texts = [""];
  const write = (text) => {
    texts[texts.length - 1] += text;
    if (text) written?.pieces.push(text);
  };
  const visit = (element) => {
    const tag = tagOf(element);
    const style = getComputedStyle(element);
    if (UNREAD.has(tag) || style.display === "none" || style.opacity === "0") return;
    const visible = style.visibility === "visible";
    const separator = tag === "br" ? "\n" : separatorFor(style.display);
    const start = written?.pieces.length;
    write(separator);
    if (tag === "iframe" || tag === "frame") {
      if (visible && inReach(element)) {
        frames.push(numberOf(element));
        texts.push("");
        written?.pieces.push(" ");
      }
    } else if (tag === "select") {
      write(visible && inReach(element) ? valueOf(element) : "");
    } else if (tag === "input") {
      const isButton = ["button", "submit", "reset"].includes(element.type);
      write(visible && isButton && inReach(element) ? element.value : "");
    } else if (!LEAVES.has(tag) && style.contentVisibility !== "hidden") {
      for (const child of childrenOf(element, tag)) {
        if (child.nodeType === Node.ELEMENT_NODE) visit(child);
        else if (child.nodeType === Node.TEXT_NODE && visible && textInReach(child, element))
          write(flowed(child.data, style));
      }
    }
    write(separator);
    written?.spans.set(element, [start, written.pieces.length]);
  };
  if (root) visit(root);
  return texts.map(tidyLines);
}

const isVisible = (element) =>
  element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && inReach(element);

function matchedValue(element) {
  const holdsValue =
    isField(element) ||
    isInput(element) ||
    element instanceof HTMLOutputElement ||
    tagOf(element) === "option";
  return isEditor(element) ? valueOf(element) : holdsValue ? element.value : null;
}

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
function frozen(node, inert) {
  const copy = inert.importNode(node, node instanceof HTMLTemplateElement);
  if (node.nodeType !== Node.ELEMENT_NODE) return copy;
  if (node.shadowRoot) {
    const template = copy.appendChild(inert.createElement("template"));
    template.setAttribute("shadowrootmode", "open");
    for (const child of node.shadowRoot.childNodes) template.content.append(frozen(child, inert));
  }
  for (let child = firstChildOf(node); child; child = child.nextSibling)
    copy.appendChild(frozen(child, inert));
  if (isToggle(node)) copy.toggleAttribute("checked", node.checked);
  else if (isInput(node) && isTextField(node)) copy.setAttribute("value", valueOf(node));
  else if (node instanceof HTMLTextAreaElement) copy.textContent = node.value;
  else if (node instanceof HTMLOptionElement) copy.toggleAttribute("selected", node.selected);
  return copy;
}

function frozenHtml() {
  if (!document.documentElement) return "";
  const doctype = document.doctype ? `<!DOCTYPE ${document.doctype.name}>` : "";
  return doctype + frozen(document.documentElement, document.implementation.createHTMLDocument()).outerHTML;
}

api.final = (selectors, withHtml) => {
  const invalid = selectors.find((selector) => !isSelector(selector));
  if (invalid !== undefined) return { invalid };
  viewsOf = document.documentElement && viewFinder();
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
    loaded: document.readyState === "complete",
    matches: Object.fromEntries(selectors.map((selector) => [selector, matching(selector)])),
    html: withHtml ? frozenHtml() : "",
    documents: [record],
  };
};
