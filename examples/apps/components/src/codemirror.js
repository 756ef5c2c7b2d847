import CodeMirror from "codemirror";
import "codemirror/addon/edit/closebrackets.js";
import "codemirror/lib/codemirror.css";
import "codemirror/mode/python/python.js";
import { onSave, page } from "./page.js";

const editor = CodeMirror(page("CodeMirror", "border: 1px solid"), {
  value: "pass",
  lineNumbers: true,
  autoCloseBrackets: true,
  screenReaderLabel: "Code",
});
onSave(() => ({ code: editor.getValue() }));
