// Reports the clicks and choices that an agent's script makes, since no input command shows them.
// It runs in a world of its own, where the page cannot reach `stepscopeAction`.

const isAgents = (event) =>
  !event.isTrusted && !dispatchEvent(new Event("stepscope:is-agent?", { cancelable: true }));
const report = (operation, label) =>
  globalThis.stepscopeAction(JSON.stringify([operation, label.replace(/\s+/g, " ").trim().slice(0, 200)]));
let labelled = null;

addEventListener(
  "click",
  (event) => {
    const element = /** @type {HTMLInputElement} */ (event.composedPath()[0]);
    const passedOnByLabel = element === labelled;
    labelled = element.closest?.("label")?.control;
    if (labelled === element) labelled = null;
    if (passedOnByLabel || !isAgents(event)) return;
    report("CLICK", element.ariaLabel || element.labels?.[0]?.innerText || element.innerText || "");
  },
  true,
);
addEventListener(
  "change",
  (event) => {
    const element = event.composedPath()[0];
    if (element instanceof HTMLSelectElement && isAgents(event))
      report("SELECT", [...element.selectedOptions].map((option) => option.label).join(", "));
  },
  true,
);
