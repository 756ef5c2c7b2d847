// This module caches the walk of a block that holds nothing but text and many links, such as an index. The
// last walk stands while the block has neither changed nor moved, the elements around it have the same
// attributes, each link is still visible and takes the mouse as it did, each line ends where it did, no link
// has come on screen, none on screen has moved, and a sample of the links is still uncovered.

import { isAnywhere, reading } from "./causes.js";
import { isDisabled } from "./controls.js";
import { attributeOf, elementAt, hasArea, meets, parentNodeOf, parentOf, rectOf, within } from "./dom.js";
import { mayHaveMoved, withLiveStyle } from "./own_movement.js";
import { ignoredSelector } from "./text.js";
import { UntilChanged } from "./until_changed.js";

const SAMPLE = 32;
const VISIBLE = { opacityProperty: true, visibilityProperty: true };

const cache = new UntilChanged();

// Call this when a link was not where the last walk found it.
export const forgetBlockOf = (link) => cache.delete(parentOf(link));

function shapeOf(block, rect, { view, faded }, mayShow) {
  const around = [];
  for (let node = parentOf(block); node; node = parentOf(node))
    around.push(node.getAttributeNames().map((name) => [name, attributeOf(node, name)]));
  const settings = [reading, ignoredSelector(), isAnywhere("sorts"), document.styleSheets.length];
  const place = [rect, block.scrollLeft, block.scrollTop, view.clip, view.band, view.reach];
  return JSON.stringify([place, faded, mayShow, around, settings]);
}

// A line's last link moves if any before it in that line grows, as one may under the mouse.
const lineEndsOf = (items, view) =>
  items.map((item) => item.surfaces[0]).filter(({ rect }, at, all) =>
    meets(rect, view.band) && all[at + 1]?.rect.top !== rect.top
  );
const hasStayed = ({ element, rect }) => JSON.stringify(rectOf(element)) === JSON.stringify(rect);

// Each walk takes another sample, the last link on screen, and those that a style may single out.
function sampleOf(block, items, turn) {
  const singled = [...block.querySelectorAll(":hover, :focus, :target"), items.findLast(hasPoint)?.element];
  return items.filter(({ element }, at) => (at + turn) % SAMPLE === 0 || singled.includes(element));
}

// A computed style is live, so it is kept and asked again.
const mouseStylesOf = (marks) =>
  marks.map(({ element }) => getComputedStyle(element)).map((style) => ({ style, was: style.pointerEvents }));
const takesMouseAsBefore = ({ style, was }) => style.pointerEvents === was;

const hasPoint = (item) => !!item.point;
const isCovered = ({ element, point }) => !!point && elementAt(...point) !== element;

// A link that a style has already moved may go back to its line, so that one is always measured.
function onScreenOf(items, { band }) {
  return items.filter(({ surfaces }) => meets(surfaces[0].rect, band)).map(({ element, surfaces }) => {
    const link = { ...withLiveStyle(element), rect: surfaces[0].rect };
    return mayHaveMoved(link) ? { element, rect: link.rect } : link;
  });
}
const hasMoved = (link) => mayHaveMoved(link) && !hasStayed(link);

// A link that stays in its line comes on screen only with that line, which moves the nearest links too.
function offScreenOf(items, { band }) {
  const isOff = (item) => !!item && !meets(item.surfaces[0].rect, band);
  return items.flatMap((item, at) => {
    if (!isOff(item)) return [];
    const { element } = item;
    const isInside = isOff(items[at - 1]) && isOff(items[at + 1]);
    // The walk does not measure links that lie far below, so this one is measured here.
    return isInside ? { ...withLiveStyle(element), isInside } : { element, rect: rectOf(element) };
  });
}
const hasArrived = (link, { band }) =>
  link.isInside ? mayHaveMoved(link) && meets(rectOf(link.element), band) : !hasStayed(link);

// Adds what the last walk found in the block, if that still holds.
export function replayBlock(walk, block, rect, scope, mayShow) {
  const kept = cache.get(block);
  if (!kept) return false;
  const holds = !kept.offScreen.some((link) => hasArrived(link, scope.view)) &&
    kept.shape === shapeOf(block, rect, scope, mayShow) && !kept.onScreen.some(hasMoved) &&
    kept.lineEnds.every(hasStayed) && kept.marks.every((mark) => mark.element.checkVisibility(VISIBLE)) &&
    kept.mouseStyles.every(takesMouseAsBefore) && !sampleOf(block, kept.items, walk.number).some(isCovered);
  if (!holds) {
    cache.delete(block);
    return false;
  }
  const place = { block, rect, isClear: false };
  walk.replayed.push(place);
  kept.items = kept.items.map(({ element, role, isBare, surfaces: [surface], point, box, label }) => {
    if (surface.view === kept.view) surface.view = scope.view;
    return { element, role, isBare, surfaces: [surface], point, box, label, place };
  });
  kept.view = scope.view;
  for (const item of kept.items) walk.found.push(item);
  for (const mark of kept.marks) walk.marks.push({ ...mark, parent: scope.mark });
  for (const box of kept.textBoxes) walk.textBoxes.at(-1).push(box);
  walk.write(kept.text);
  walk.words += kept.words;
  return true;
}

// How far a walk has come.
export const progressOf = (walk) => ({
  found: walk.found.length,
  marks: walk.marks.length,
  text: walk.texts.at(-1).length,
  textBoxes: walk.textBoxes.at(-1).length,
  words: walk.words,
  others: walk.bars.length + walk.clocks.length + walk.areas.length,
});

// Words that come from a style or a shadow root can change while the block's markup stays the same.
const hasOwnWords = (link) => !link.shadowRoot && /\S/.test(link.textContent);

// Keeps what the walk has found since `from`, if the block is of this kind.
export function keepBlock(walk, block, rect, scope, mayShow, from) {
  const items = walk.found.slice(from.found);
  // Only the block's rectangle is checked for covers, and no check would see a link's clip lifted.
  const isPlain = ({ element, role, draggable, surfaces }) =>
    role === "link" && !draggable && surfaces.length === 1 && meets(surfaces[0].rect, rect) &&
    hasArea(surfaces[0].view.reach) && parentNodeOf(element) === block && hasOwnWords(element) &&
    !isDisabled(element);
  if (reading.dragging || progressOf(walk).others > from.others) return;
  if (block.querySelectorAll(":not(br)").length !== items.length || !items.length) return;
  if (!items.every(isPlain)) return;
  cache.set(block, {
    shape: shapeOf(block, rect, scope, mayShow),
    view: scope.view,
    items,
    onScreen: onScreenOf(items, scope.view),
    offScreen: offScreenOf(items, scope.view),
    lineEnds: lineEndsOf(items, scope.view),
    marks: walk.marks.slice(from.marks),
    mouseStyles: mouseStylesOf(walk.marks.slice(from.marks)),
    text: walk.texts.at(-1).slice(from.text),
    textBoxes: walk.textBoxes.at(-1).slice(from.textBoxes),
    words: walk.words - from.words,
  });
}

// The links of a block keep their points only if no other element reaches into it. What the task ignores is
// not walked, so it could lie anywhere.
export function markClearBlocks({ replayed, boxes }) {
  for (const place of replayed) {
    place.isClear = !ignoredSelector() &&
      !boxes.some(({ element, rect }) => meets(rect, place.rect) && !within(place.block, element));
  }
}
