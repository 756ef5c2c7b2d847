// This module notices that a page uses something that answers in a later task and is not tracked, such as
// messages.

import { apply, wrap } from "./builtins.js";
import { noteUntrackedWork } from "./pending_work.js";

const { getOwnPropertyDescriptor, defineProperty } = Reflect;

function noting(real, self, args) {
  noteUntrackedWork();
  return apply(real, self, args);
}

function watch(owner, ...methods) {
  for (const method of methods) wrap(owner, method, noting);
}

export function watchUntrackedWork() {
  watch(window, "requestIdleCallback", "createImageBitmap");
  watch(window.Scheduler?.prototype, "postTask", "yield");
  watch(window.WebAssembly, "compile", "compileStreaming", "instantiate", "instantiateStreaming");
  watch(HTMLCanvasElement.prototype, "toBlob");
  // These exist only on a secure page.
  watch(window.StorageManager?.prototype, "getDirectory");
  watch(window.CacheStorage?.prototype, "open", "match");
  watch(window.SubtleCrypto?.prototype, "digest", "importKey", "generateKey");
  // listeners.js notices a listener for messages that is added with addEventListener.
  const receivers = [MessagePort, Worker, WebSocket, EventSource, BroadcastChannel];
  for (const owner of [window, ...receivers.map((type) => type.prototype)]) {
    const property = getOwnPropertyDescriptor(owner, "onmessage");
    watch(property, "set");
    defineProperty(owner, "onmessage", property);
  }
}
