import flatpickr from "flatpickr";
import "flatpickr/dist/flatpickr.css";
import { onSave, page } from "./page.js";

page("Delivery").innerHTML = '<label>Delivery day <input id="day"></label>';
const picker = flatpickr("#day", { defaultDate: "2030-03-04" });
onSave(() => ({ day: picker.input.value }));
