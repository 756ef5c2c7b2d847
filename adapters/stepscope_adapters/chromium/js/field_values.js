// This module turns a text into the value of a field that has a picker in place of a caret, such as a date.

import { isInput } from "./controls.js";

const FORMATS = {
  date: "a date such as 2031-12-24",
  time: "a time such as 14:30",
  "datetime-local": "a date and time such as 2031-12-24T14:30",
  month: "a month such as 2031-12",
  week: "a week such as 2031-W52",
  color: "a colour such as #3366ff",
  range: "a number",
};

const padded = (number, width = 2) => String(number).padStart(width, "0");

function asTime(text) {
  const [, hours, minutes = "00", seconds = "", half] =
    /^(\d\d?)(?::(\d\d)(:\d\d)?)?\s*(?:([ap])\.?m\.?)?$/i.exec(text) ?? [];
  if (!hours) return "";
  return `${padded(half ? (+hours % 12) + (/p/i.test(half) ? 12 : 0) : hours)}:${minutes}${seconds}`;
}

// Slashes are read month first, as the field shows them.
function asDate(text) {
  if (/^\d{4}-\d\d(-\d\d)?$/.test(text)) return text;
  const slashed = /^(\d\d?)\/(\d\d?)\/(\d{4})$/.exec(text);
  if (slashed) return `${slashed[3]}-${padded(slashed[1])}-${padded(slashed[2])}`;
  if (!/\d{4}/.test(text) || !/\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/i.test(text)) return "";
  const date = new Date(text.replace(/(\d)(st|nd|rd|th)\b/, "$1"));
  return `${padded(date.getFullYear(), 4)}-${padded(date.getMonth() + 1)}-${padded(date.getDate())}`;
}

function asDateAndTime(text) {
  const [, date, time] = /^(.+?)(?:T|,?\s+(?:at\s+)?)(\d\d?:\d\d.*)$/.exec(text) ?? [];
  return date ? `${asDate(date)}T${asTime(time)}` : "";
}

function asColour(text) {
  if (!CSS.supports("color", text)) return "";
  const brush = new OffscreenCanvas(1, 1).getContext("2d");
  brush.fillStyle = text;
  return brush.fillStyle;
}

const READERS = {
  date: asDate,
  time: asTime,
  "datetime-local": asDateAndTime,
  month: (text) => asDate(text).slice(0, 7),
  week: (text) => text,
  color: asColour,
};

const isNumber = (text) => /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text);

// Gives the number to `slide` to, for a slider that has no range field.
export function sliderEntry(slider, text) {
  const [least, most, trimmed] = [
    +(slider.ariaValueMin ?? -Infinity),
    +(slider.ariaValueMax ?? Infinity),
    text.trim(),
  ];
  if (isNumber(trimmed) && trimmed >= least && trimmed <= most) return { slide: +trimmed };
  return { refused: `the slider takes a number${isFinite(most - least) ? ` from ${least} to ${most}` : ""}` };
}

// Gives `text` to be typed, a `value` to be set, or why the field would not take it.
export function entryFor(field, text) {
  if (!isInput(field)) return { text };
  const { type } = field;
  const trimmed = text.trim();
  if (type === "number")
    return !trimmed || isNumber(trimmed) ? { text: trimmed } : { refused: "the field takes a number" };
  if (!FORMATS[type]) return { text: text.replace(/\n+$/, "").replaceAll("\n", " ") };
  if (type === "range") {
    const [least, most] = [+(field.min || 0), +(field.max || 100)];
    const fits = isNumber(trimmed) && trimmed >= least && trimmed <= most;
    return fits ? { value: trimmed } : { refused: `the field takes a number from ${least} to ${most}` };
  }
  if (!trimmed && type !== "color") return { value: "" };
  const value = READERS[type](trimmed);
  const trial = Object.assign(document.createElement("input"), { type, value });
  return value && trial.value ? { value } : { refused: `the field takes ${FORMATS[type]}` };
}
