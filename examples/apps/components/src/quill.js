import Quill from "quill";
import "quill/dist/quill.snow.css";
import { onSave, page } from "./page.js";

const editor = new Quill(page("Notice", "height: 200px"), { theme: "snow" });
editor.root.ariaLabel = "Notice text";
editor.setText("The library is closed on Monday.");
onSave(() => ({
  text: editor.getText().trim(),
  bold: editor.getContents().ops.filter((part) => part.attributes?.bold).map((part) => part.insert),
}));
