// Runs before an app's own scripts. The app keeps its state in the page and sends all of it to the server,
// so this lets only the app send it, and reports a script of an agent's that makes the app change it.

(() => {
  const { token } = document.currentScript.dataset;
  document.currentScript.remove();
  const { apply } = Reflect;
  const Error = /** @type {ErrorConstructor & { stackTraceLimit?: number }} */ (globalThis.Error);
  const Request = XMLHttpRequest;
  const { open, setRequestHeader, send } = Request.prototype;

  // It waits for the answer, so that states arrive in order, and before the agent can claim to be done.
  function put(path, body) {
    const request = new Request();
    apply(open, request, ["PUT", path, false]);
    apply(setRequestHeader, request, ["x-token", token]);
    apply(send, request, [body]);
    return new Response(request.responseText, { status: request.status });
  }

  // What an agent evaluates has no address. It may still click, since the app's listener then does the work.
  function isAgent() {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 200;
    const frames = new Error().stack.split("\n").filter((frame) => /:\d+:\d+/.test(frame));
    Error.stackTraceLimit = limit;
    const isOwn = (frame) => frame.includes(location.origin) || frame.includes("stepscope-instrumentation");
    return !window.event && !frames.every(isOwn);
  }

  window.fetch = new Proxy(fetch, {
    async apply(real, self, [address, options]) {
      if (options?.method?.toUpperCase() !== "PUT" || !String(address).endsWith("/api/state"))
        return await apply(real, self, [address, options]);
      return isAgent() ? put("/api/scripted", "") : put("/api/state", options.body);
    },
  });

  // The app reads its state back from here when the page is loaded again.
  Storage.prototype.setItem = new Proxy(Storage.prototype.setItem, {
    apply(real, self, args) {
      if (self === localStorage && self.getItem(args[0]) !== null && isAgent()) put("/api/scripted", "");
      return apply(real, self, args);
    },
  });
})();
