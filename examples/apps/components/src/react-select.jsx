import { createRoot } from "react-dom/client";
import Select from "react-select";
import { onSave, page } from "./page.js";

const options = ["Danish", "Finnish", "Greek", "Polish", "Welsh"].map((label) => ({ label, value: label }));
let chosen = [options[0]];

createRoot(page("Profile")).render(
  <>
    <label htmlFor="languages">Languages</label>
    <Select inputId="languages" isMulti options={options} defaultValue={chosen} onChange={(to) => (chosen = to)} />
  </>,
);
onSave(() => ({ languages: chosen.map((option) => option.value).sort() }));
