// This module finds the column and the row of a cell, in a table or an ARIA grid.

import { attributeOf, matches, tagOf } from "./dom.js";
import { accessibleText, brief } from "./text.js";

const CELLS = "td, th, [role=gridcell], [role=cell], [role=rowheader], [role=columnheader]";
const ROWS = "tr, [role=row]";
const TABLES = "table, [role=grid], [role=treegrid], [role=table]";
const ROW_LIMIT = 120;

export const cellOf = (element) => element.closest("td, [role=gridcell], [role=cell]");
const cellsOf = (row) => [...row.querySelectorAll(CELLS)].filter((cell) => cell.closest(ROWS) === row);

function headingsOf(table) {
  if (tagOf(table) !== "table") return [...table.querySelectorAll("[role=columnheader]")];
  const row = [...(table.tHead?.rows ?? [])].findLast((row) => row.textContent.trim()) ?? table.rows[0];
  const cells = [...(row?.cells ?? [])];
  const isHeading = table.tHead || (cells.length > 1 && cells.slice(1).every((cell) => tagOf(cell) === "th"));
  return isHeading ? cells : [];
}

const widthOf = (cells) => cells.reduce((sum, cell) => sum + (cell.colSpan ?? 1), 0);

export function columnOf(cell) {
  const [row, table] = [cell.closest(ROWS), cell.closest(TABLES)];
  const headings = row && table ? headingsOf(table) : [];
  if (!headings.length || headings.includes(cell)) return "";
  const cells = cellsOf(row);
  // A row that is short lacks the cells that span down from above, which are nearly always its first.
  const lacking = tagOf(row) === "tr" && table.querySelector("[rowspan]")
    ? widthOf(headings) - widthOf(cells)
    : 0;
  let place = widthOf(cells.slice(0, cells.indexOf(cell))) + lacking;
  const index = attributeOf(cell, "aria-colindex");
  const heading = (index &&
    headings.findLast((it) => attributeOf(it, "aria-colindex") === index && it.textContent.trim())) ||
    headings.find((it) => (place -= it.colSpan ?? 1) < 0);
  return heading ? accessibleText(heading) : "";
}

// A grid with pinned columns draws each row in several parts.
function rowOf(cell) {
  const row = cell.closest(ROWS);
  if (!row) return "";
  const index = attributeOf(row, "aria-rowindex");
  const parts = index && row.closest(TABLES)?.querySelectorAll(`[aria-rowindex="${CSS.escape(index)}"]`);
  const others = [...(parts || [row])].filter((part) => matches(part, ROWS)).flatMap(cellsOf);
  const texts = others.filter((other) => other !== cell).map((other) =>
    accessibleText(other, { limit: ROW_LIMIT })
  );
  return brief(texts.filter(Boolean).join(" "), ROW_LIMIT);
}

// Empty for a day in a calendar, whose row is only other numbers.
export function placeOf(cell, label) {
  const [column, row] = [columnOf(cell), rowOf(cell)];
  if (/^\d\d?$/.test(label) && /^\d\d?( \d\d?){2,}$/.test(row)) return "";
  return [column && column !== label && `column ${column}`, row && `row ${row}`].filter(Boolean).join(", ");
}
