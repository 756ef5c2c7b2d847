// Logs what node's test runner does, whichever reporter it has. It is loaded with --require.
"use strict";
const fs = require("fs");
const { Readable, Stream } = require("stream");
const { fileURLToPath } = require("url");

const { env, execArgv, argv } = process;
const { readFileSync, writeSync } = fs;
const { stringify } = JSON;

function read(file) {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

function mainScript() {
  try {
    return require.resolve(argv[1]);
  } catch {
    return "";
  }
}

function callers() {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: 100, prepareStackTrace: (_, sites) => sites });
  const sites = new Error().stack;
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return sites.map((site) => {
    const name = site.getFileName() || "";
    const file = name.startsWith("file:") ? fileURLToPath(name) : name;
    return [file, read(file).split("\n")[site.getLineNumber() - 1] || ""];
  });
}

function watch() {
  const isChild = Boolean(env.NODE_TEST_CONTEXT);
  const isParent = !isChild && execArgv.includes("--test");
  const startsChildren = isParent && !execArgv.some((word) => /isolation=none|^none$/.test(word));
  const file = isParent ? "" : mainScript();
  const usesRunner = /(from|require\(|import\(?)\s*["']node:test["']/.test(read(file));
  const run = `${process.pid}.${process.hrtime.bigint()}`;
  const folder = env.STEPSCOPE_PROBE;
  let [log, tests, planned, drained, exited] = [undefined, 0, false, false, false];

  const add = (event, fields) => writeSync(log, stringify({ run, event, ...fields }) + "\n");

  function start() {
    if (log !== undefined) return;
    log = fs.openSync(`${folder}/log`, "a");
    add("start", { runner: "node" });
    // The runners that tests start are not the check's own.
    if (!startsChildren) env.STEPSCOPE_TESTING = "1";
    const exit = process.exit;
    process.exit = function (...given) {
      if (!drained && !planned) add("exit", { stack: callers() });
      exited = true;
      return exit.apply(this, given);
    };
    process.on("beforeExit", () => (drained = true));
    process.on("exit", (status) => {
      // The runner counts a file without tests as one test.
      if (isChild && !tests && !planned && !usesRunner) {
        add("test", { name: file, status: status ? "broken" : "passed" });
      }
      if (drained || exited || planned) add("finish");
    });
  }

  if (isChild || isParent || usesRunner) start();
  if (startsChildren) return;

  function emit(type, data) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      start();
      planned ||= type === "test:plan" && data.nesting === 0;
      if (type === "test:pass" || type === "test:fail") {
        const skip = [data.skip, data.todo].find((given) => given !== undefined && given !== false);
        const status = skip !== undefined ? "skipped" : type === "test:pass" ? "passed" : "failed";
        if (data.details?.type !== "suite" || status !== "passed") {
          const reason = typeof skip === "string" ? skip : "";
          add("test", { name: `${file}::${data.name}`, title: data.name, status, reason, file });
        }
        tests += 1;
      }
    }
    return Stream.prototype.emit.apply(this, arguments);
  }
  Object.defineProperty(Readable.prototype, "emit", { value: emit, writable: true, configurable: true });
}

if (env.STEPSCOPE_PROBE && !env.STEPSCOPE_TESTING && require("worker_threads").isMainThread) watch();
