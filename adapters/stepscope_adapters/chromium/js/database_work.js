// This module tracks a page's work with IndexedDB, so that it is waited for as a request is.

import { apply, listen, wrap } from "./builtins.js";
import { enter, finish, runningWork, start } from "./pending_work.js";

const KEY = "local database";

// A page may take many transactions in a row for one job, so each goes back to the cause of the first.
function startTransaction() {
  const running = runningWork();
  if (running?.key === KEY) enter(running.cause);
  const work = start(KEY, KEY, { cycles: Infinity });
  if (running) enter(running);
  return work;
}

function track(owner, method, steps, ends) {
  wrap(owner, method, (real, self, args) => {
    const result = apply(real, self, args);
    const work = startTransaction();
    for (const type of steps) listen(result, type, () => enter(work), true);
    for (const type of ends) listen(result, type, () => finish(work), true);
    return result;
  });
}

export function watchDatabases() {
  track(IDBFactory.prototype, "open", ["upgradeneeded"], ["success", "error", "blocked"]);
  track(IDBDatabase.prototype, "transaction", ["success", "error"], ["complete", "abort"]);
}
