// What this document is still doing about the last action.

const MAX_ANIMATION = 1000;

// Observers of visibility report in a task that the frame queues, so behind the first timer.
// A window in the background may draw no frame.
const nextFrame = () =>
  new Promise((done) => {
    const late = setTimeout(done, 500);
    requestAnimationFrame(() => setTimeout(() => setTimeout(() => done(clearTimeout(late)))));
  });

// A short transition is moved to its end, which is quicker than watching it.
function finishAnimations() {
  const short = document.getAnimations().filter((animation) => {
    const left = animation.effect?.getComputedTiming().endTime - animation.currentTime;
    return animation.playState === "running" && animation.playbackRate > 0 && left <= MAX_ANIMATION;
  });
  for (const animation of short) animation.finish();
  return short.length > 0;
}

api.status = () => performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0;

let finishes = 0;
let scrolled = false;

api.pending = async (afterFrame) => {
  // Where scripts are forbidden no timer fires, and hook.js does not answer.
  let hooked = false;
  askHook("alive?", { alive: () => (hooked = true) });
  if (afterFrame && hooked) await nextFrame();
  const reply = { work: [], missed, stopped: "" };
  missed = false;
  askHook("work?", {
    work: (event) => reply.work.push(...String(event.detail).split("\n").filter(Boolean)),
    stopped: (event) => (reply.stopped = event.detail),
  });
  if (scrolled) reply.work.push("scroll"); // gives the page a second frame to react
  scrolled = false;
  // What listens for an animation's end may start the next one, for ever.
  if (finishes < 3 && finishAnimations()) {
    finishes++;
    reply.work.push("animation");
  }
  if (window.closed) reply.work.push("closing"); // a pop-up lives on for a moment after close()
  if (document.readyState !== "complete") reply.work.push(`load ${DOCUMENT}`);
  if (parseFloat(document.querySelector("meta[http-equiv=refresh i][content*=url i]")?.content) <= 1) {
    reply.work.push(`refresh ${DOCUMENT}`);
  }
  return reply;
};
