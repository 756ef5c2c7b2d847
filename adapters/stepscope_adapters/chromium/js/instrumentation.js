// This module instruments a page, to learn what cannot be seen from outside: which nodes listen for clicks,
// which timers and requests the last action set off, and what caused a change. It runs in the page's own
// world, before the page's scripts. The reader lives in another world, so the two talk through DOM events.

import { listen, send } from "./builtins.js";
import { beginChanges, frameLoaded, watchContent } from "./changes.js";
import { watchDatabases } from "./database_work.js";
import { sendReports } from "./listeners.js";
import { beginWork, input, sendWork, start } from "./pending_work.js";
import { watchUntrackedWork } from "./untracked_work.js";

// This is the address of a navigation that was stopped since the reader last asked.
let stopped = "";

function begin() {
  beginWork();
  beginChanges();
  stopped = "";
}
const sendAlive = () => send(window, "alive");
function sendProgress() {
  sendWork();
  send(window, "stopped", stopped);
  stopped = "";
}

function connect() {
  listen(window, "stepscope:begin", begin);
  listen(document, "load", frameLoaded, true);
  listen(window, "stepscope:alive?", sendAlive);
  listen(window, "stepscope:reports?", sendReports);
  listen(window, "stepscope:work?", sendProgress);
  for (const type of ["pointerdown", "pointerup", "click", "keydown", "input", "scroll", "wheel", "drop"])
    listen(window, type, input, { capture: true, passive: true });
}
connect();
watchContent(connect);
watchDatabases();
watchUntrackedWork();

if (window.navigation) {
  listen(navigation, "navigate", (event) => {
    const { url } = event.destination;
    if (event.downloadRequest !== null) return void start("download", "download");
    if (window !== top || /^https?:/.test(url) || event.destination.sameDocument) return;
    if (event.cancelable && /^https?:/.test(location.href)) {
      event.preventDefault();
      stopped = url;
    }
  });
}
