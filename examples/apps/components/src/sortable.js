import Sortable from "sortablejs";
import { onSave, page } from "./page.js";

const list = page("Agenda");
list.innerHTML = ["Budget", "Hiring", "Safety", "Welcome"]
  .map((item) => `<div style="border: 1px solid; margin: 4px; padding: 12px; cursor: grab">${item}</div>`)
  .join("");
// The library drags with HTML5 events, or with pointer events as its fallback.
Sortable.create(list, { forceFallback: location.search === "?pointer" });
onSave(() => ({ order: [...list.children].map((item) => item.textContent) }));
