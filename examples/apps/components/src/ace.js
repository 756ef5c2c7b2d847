import ace from "ace-builds/src-noconflict/ace.js";
import "ace-builds/src-noconflict/mode-python.js";
import { onSave, page } from "./page.js";

const editor = ace.edit(page("Ace", "height: 300px; border: 1px solid"), {
  value: "pass",
  mode: "ace/mode/python",
});
editor.container.ariaLabel = "Code";
onSave(() => ({ code: editor.getValue() }));
