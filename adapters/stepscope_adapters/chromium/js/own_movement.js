// This module tells which elements a style may have moved by themselves, apart from the text around them.
// Transforms do not apply to inline text, and asking a live style takes a third of the time of measuring.

import { tagOf } from "./dom.js";

const TEXT_TAGS = new Set(["a", "span", "b", "i", "em", "strong", "code"]);
const isText = (element) =>
  TEXT_TAGS.has(tagOf(element)) && !element.firstElementChild && /\S/.test(element.textContent);

// Keep the result, and pass it to `mayHaveMoved` at each later reading.
export const withLiveStyle = (element) => ({
  element,
  style: isText(element) ? getComputedStyle(element) : null,
});

export const mayHaveMoved = ({ style }) => style?.display !== "inline" || style.position !== "static";
