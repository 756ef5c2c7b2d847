// The part of a long run that lies far below the screen is only counted. While the run has neither changed
// nor moved, the last count stands. A part with anything hidden or placed in it is always walked, since a
// style alone could bring that on screen.

const tails = new WeakMap();

class Tail {
  // What follows `first`, the first child of a run that is far below, at `rect`.
  static after(first, rect, walk) {
    const run = parentOf(first);
    return Object.assign(new Tail(), {
      run,
      first,
      walk,
      shape: JSON.stringify([rect, rectOf(run), run.scrollHeight, screenRect(), ignored, signsHeard]),
      from: { found: walk.found.length, words: walk.words, irregular: walk.irregular },
    });
  }

  // Adds what the last walk found here, if that still holds.
  replay() {
    const kept = tails.get(this.run);
    if (kept?.first !== this.first || kept.shape !== this.shape || kept.changes.takeRecords().length) {
      kept?.changes.disconnect();
      tails.delete(this.run);
      return false;
    }
    for (const item of kept.found) {
      item.dropped = false; // what lies around the run decides that anew
      this.walk.found.push(item);
    }
    this.walk.words += kept.words;
    return true;
  }

  keep() {
    const { run, first, shape, walk, from } = this;
    if (walk.irregular > from.irregular || parentNodeOf(first) !== run) return;
    const changes = new MutationObserver(() => {
      changes.disconnect();
      tails.delete(run);
    });
    changes.observe(run, { subtree: true, childList: true, attributes: true, characterData: true });
    const found = walk.found.slice(from.found).filter((item) => !item.dropped);
    tails.set(run, { first, shape, changes, found, words: walk.words - from.words });
  }
}
