// This module caches the walk of a long list of sibling elements, for the part that lies far below the screen
// and is only counted. While the list has neither changed nor moved, the last count stands. A part with
// anything hidden or positioned in it is always walked, since a style alone could bring that on screen.

import { hasArea, parentNodeOf, parentOf, rectOf, screenRect } from "./dom.js";
import { listenerCount } from "./interactivity.js";
import { mayHaveMoved, withLiveStyle } from "./own_movement.js";
import { ignoredSelector } from "./text.js";
import { UntilChanged } from "./until_changed.js";

const cache = new UntilChanged();
const nested = new UntilChanged();

// These are the elements inside the siblings after `first`. Which of them show text depends on their style.
function nestedAfter(first) {
  const list = parentNodeOf(first);
  if (nested.get(list)?.first !== first) {
    const elements = document.createTreeWalker(list, NodeFilter.SHOW_ELEMENT);
    const found = [];
    for (elements.currentNode = first; elements.nextNode();)
      if (parentNodeOf(elements.currentNode) !== list) found.push(elements.currentNode);
    nested.set(list, { first, found: found.map(withLiveStyle) });
  }
  return nested.get(list).found;
}

// A style alone can move any part of a list on screen. One range measures the siblings and all their text.
export function isRestBelowScreen(first) {
  const rest = new Range();
  rest.selectNodeContents(parentNodeOf(first));
  rest.setStartAfter(first);
  const { bottom } = screenRect();
  const isBelow = (part) => {
    const rect = part.getBoundingClientRect();
    return rect.top >= bottom || !hasArea(rect);
  };
  return isBelow(rest) && nestedAfter(first).every((part) => !mayHaveMoved(part) || isBelow(part.element));
}

export class OffscreenSiblings {
  // These are the siblings after `first`, which is the first child of a list that lies far below, at `rect`.
  constructor(first, rect, walk) {
    const list = parentOf(first);
    this.list = list;
    this.first = first;
    this.walk = walk;
    const shape = [rect, rectOf(list), list.scrollHeight, screenRect(), ignoredSelector(), listenerCount()];
    this.shape = JSON.stringify(shape);
    this.from = { found: walk.found.length, words: walk.words, irregular: walk.irregular };
  }

  // Adds what the last walk found here, if that still holds.
  replay() {
    const kept = cache.get(this.list);
    if (kept?.first !== this.first || kept.shape !== this.shape) {
      cache.delete(this.list);
      return false;
    }
    for (const item of kept.found) {
      item.dropped = false; // what lies around the list decides that anew
      this.walk.found.push(item);
    }
    this.walk.words += kept.words;
    return true;
  }

  keep() {
    const { list, first, shape, walk, from } = this;
    if (walk.irregular > from.irregular || parentNodeOf(first) !== list) return;
    const found = walk.found.slice(from.found).filter((item) => !item.dropped);
    cache.set(list, { first, shape, found, words: walk.words - from.words });
  }
}
