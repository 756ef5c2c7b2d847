import { createGrid } from "ag-grid-community";
import "ag-grid-community/styles/ag-grid.css";
import "ag-grid-community/styles/ag-theme-quartz.css";
import { onSave, page } from "./page.js";

const parts = [
  { part: "Bolt", stock: 40, price: 3 },
  { part: "Hinge", stock: 12, price: 8 },
  { part: "Washer", stock: 40, price: 1 },
];
const grid = page("Stock", "height: 240px");
grid.className = "ag-theme-quartz";
createGrid(grid, {
  rowData: parts,
  columnDefs: [{ field: "part" }, { field: "stock", editable: true }, { field: "price", editable: true }],
  stopEditingWhenCellsLoseFocus: true,
});
onSave(() => Object.fromEntries(parts.map(({ part, stock, price }) => [part, [stock, price]])));
