import "monaco-editor/esm/vs/editor/editor.all.js";
import "monaco-editor/esm/vs/basic-languages/python/python.contribution.js";
import { editor as monaco } from "monaco-editor/esm/vs/editor/editor.api.js";
import { onSave, page } from "./page.js";

self.MonacoEnvironment = { getWorker: () => new Worker("/monaco-worker.js") };
const editor = monaco.create(page("Monaco", "height: 300px; border: 1px solid"), {
  value: "pass",
  language: "python",
  ariaLabel: "Code",
});
onSave(() => ({ code: editor.getValue() }));
