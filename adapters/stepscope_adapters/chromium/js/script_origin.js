// Tells `script_actions.js` whether one of the page's own scripts is running, which only this world's stack
// shows. The page's scripts have an address, and those that an agent evaluates have none.

const Error = /** @type {ErrorConstructor & { stackTraceLimit?: number }} */ (globalThis.Error);
addEventListener("stepscope:is-agent?", (question) => {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 200;
  if (!/https?:\/\//.test(new Error().stack)) question.preventDefault();
  Error.stackTraceLimit = limit;
});
