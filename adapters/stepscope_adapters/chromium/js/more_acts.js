// This module prepares the actions beyond a click and plain typing: drags, sliders, uploads, pasting and
// selecting. act.js calls each with the item that was observed.

import { isFileField, isInput, isTextField, valueOf } from "./controls.js";
import { activeElement, findPoint, rectOf, screenRect, within } from "./dom.js";
import { drag, dropPointOn, handleOf, isOnScreen, rowOf } from "./drags.js";
import { begin } from "./last_action.js";
import { select } from "./selection.js";
import { nextFrame } from "./settle.js";

const GONE = { stale: "the element is now covered or out of view" };

function bringIntoView(element) {
  if (!isOnScreen(element))
    element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
}

function pickUp(item) {
  Object.assign(drag, { item, row: rowOf(item) });
  return { label: item.label };
}

function grab() {
  const { element } = drag.item;
  if (!element.isConnected) return { stale: "what was picked up is no longer on the page" };
  begin();
  const handle = handleOf(element);
  bringIntoView(handle);
  const isFree = (hit) => within(hit, handle) && (hit === handle || !hit.closest("input, select, textarea"));
  const point = findPoint([rectOf(handle)], screenRect(), isFree);
  return point ? { point } : GONE;
}

// A page may draw its list anew as the drag begins, and the place then stays as it was seen.
function dropPoint(item) {
  if (item.element.isConnected) bringIntoView(item.element);
  const point = item.element.isConnected ? dropPointOn(item) : item.point;
  return point ? { point } : GONE;
}

function aimFile({ element, point }) {
  begin();
  if (isFileField(element))
    return { held: element.multiple ? [...element.files].map((file) => file.name) : [] };
  return point ? { point } : GONE;
}

function thumb({ element }) {
  const point = findPoint([rectOf(element)], screenRect(), () => true);
  return point ? { point, upright: element.ariaOrientation === "vertical" } : GONE;
}

async function sliderValue({ element }) {
  await nextFrame();
  return { value: parseFloat(element.ariaValueNow) };
}

function focus({ element }) {
  element.focus({ preventScroll: true });
  return {};
}

// Whether the field holds all that was typed, and closing marks that the editor added.
function autoClosed(_item, text) {
  const field = activeElement();
  if (!field || !isTextField(field)) return { closed: false };
  const [held, typed] = [valueOf(field), text].map((it) => it.replace(/\s+/g, ""));
  const added = held.startsWith(typed) && /^[^\p{L}\p{N}]/u.test(held.slice(typed.length));
  return { closed: added || (!isInput(field) && held.length > typed.length) };
}

function paste(_item, text) {
  const field = /** @type {any} */ (activeElement());
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent("paste", {
    clipboardData,
    bubbles: true,
    cancelable: true,
    composed: true,
  });
  const taken = !field.dispatchEvent(event);
  if (!taken) field.editContext?.updateSelection(0, field.editContext.text.length);
  return { taken };
}

function selectText(item, words) {
  begin();
  const holder = select(item?.element ?? document.body, words);
  if (!holder) return { refused: "those words are not there" };
  // Pages look at the selection when the mouse is let go.
  holder.dispatchEvent(new PointerEvent("pointerup", { bubbles: true, composed: true }));
  holder.dispatchEvent(new MouseEvent("mouseup", { bubbles: true, composed: true }));
  return {};
}

// These begin an action, so the item must still be as it was seen.
/** @type {Record<string, Function>} */
export const firstActs = { aimFile, check: () => ({}), pickUp, selectText };
export const laterActs = { autoClosed, dropPoint, focus, grab, paste, sliderValue, thumb };
