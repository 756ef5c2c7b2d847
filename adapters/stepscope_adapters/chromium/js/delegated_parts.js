// This module finds the parts that one delegating listener serves, beyond its plain rows: cells, headers,
// stars, and rows in a wrapper. A scope's `host` is the nearest element that listens, and `delegate` is how
// many levels above it is.

import { attributeOf, matches } from "./dom.js";
import { delegations, hasLikeSibling, likeSiblings, reported } from "./interactivity.js";

const PART_TAGS = new Set(["div", "span", "a", "img", "article", "i", "b", "svg"]);
const DEEPEST_PART = 4;
const PICKS_INLINE = /\btarget\.(dataset|textContent|innerText|getAttribute|id|cellIndex)\b/;

// Whether the listener looks at which element was clicked.
export const picksTarget = (host) =>
  reported.picks.has(host) || PICKS_INLINE.test(attributeOf(host, "onclick") ?? "");

// Whether its data attributes tell it from a neighbour of its kind, as they must for a listener to use them.
function hasOwnData(element) {
  if (!element.hasAttributes()) return false;
  const dataOf = (node) => Object.entries(node.dataset ?? {}).join();
  const own = dataOf(element);
  return !!own && likeSiblings(element).some((other) => dataOf(other) !== own);
}

function isWeek({ children }) {
  const days = [...children].map((cell) => cell.textContent.trim());
  return days.length > 3 && days.every((day) => /^\d{0,2}$/.test(day));
}

export function isPart(element, tag, scope, bodyListens) {
  const { host, picks } = scope;
  if (!host && !bodyListens) return false;
  const role = attributeOf(element, "role");
  const isHeader = tag === "th" || role === "columnheader";
  if (isHeader && element.hasAttribute("aria-sort")) return true;
  if (role === "gridcell" && matches(element, "[tabindex], [aria-selected]")) return true;
  if (scope.delegate > DEEPEST_PART) return false;
  // A listener that names what it looks for has said which parts count.
  if (!picks && delegations.has(host)) return false;
  if (isHeader) return hasLikeSibling(element) && (picks || hasOwnData(element));
  if (role === "gridcell") return picks || hasOwnData(element);
  if (tag === "td")
    return picks && !!element.textContent.trim() && (hasOwnData(element) || isWeek(element.parentNode));
  if (!PART_TAGS.has(tag)) return false;
  if (!picks) return !scope.inRow && !scope.pointer && hasOwnData(element);
  return hasOwnData(element) || (!scope.inRow && hasLikeSibling(element) && !!element.textContent.trim());
}
