const PER_PAGE = 6;
const SENSORS = Object.entries({
  "barn-east": 82, "barn-west": 64, beehive: 91, "cold-store": 47, dairy: 73, "duck-pond": 28,
  "gate-north": 55, "gate-south": 12, "glasshouse-1": 96, "glasshouse-2": 39, "hay-loft": 68, orchard: 21,
  "pump-house": 87, "silo-1": 59, "silo-2": 4, stable: 77, "weather-mast": 99, workshop: 33,
}).map(([name, battery]) => ({
  name, battery, status: ["duck-pond", "hay-loft", "silo-2"].includes(name) ? "Offline" : "Online",
}));
const view = { page: 0, key: "name", direction: 1 };
let renaming;

function draw(change = {}) {
  const { page, key, direction } = Object.assign(view, change);
  const found = SENSORS
    .filter(({ name, status }) => has(name, $("[type=search]").value) && ["Any", status].includes($("select").value))
    .sort((a, b) => direction * String(a[key]).localeCompare(b[key], "en", { numeric: true }));
  const shown = found.slice(page * PER_PAGE, (page + 1) * PER_PAGE);
  $("tbody").innerHTML = each(shown, (sensor) => `<tr data-id="${SENSORS.indexOf(sensor)}">
    <td class="name">${plain(sensor.name)}<td class="${sensor.status}">${sensor.status}
    <td><span class="level" style="--level: ${sensor.battery}%"></span>${sensor.battery}%
    <td><button class="restart">Restart</button> <button class="rename">Rename</button>`);
  for (const button of $$("[data-sort]")) {
    button.parentElement.ariaSort = button.dataset.sort !== key ? null : direction > 0 ? "ascending" : "descending";
  }
  $("#range").textContent = `Page ${page + 1} of ${Math.ceil(found.length / PER_PAGE) || 1}`;
  $("#previous").disabled = page === 0;
  $("#next").disabled = (page + 1) * PER_PAGE >= found.length;
}

const log = (text) => $("#activity").insertAdjacentHTML("beforeend", `<li>${plain(text)}</li>`);
const sensorAt = (button) => SENSORS[button.closest("tr").dataset.id];
const tick = () => ($("#clock").textContent = new Date().toLocaleTimeString("en-GB"));

on("input", "#sensors", () => draw({ page: 0 }));
on("click", "#previous", () => draw({ page: view.page - 1 }));
on("click", "#next", () => draw({ page: view.page + 1 }));
on("click", "[data-sort]", ({ dataset: { sort } }) =>
  draw({ page: 0, key: sort, direction: sort === view.key ? -view.direction : 1 }));
on("click", ".restart", (button) => log(`Restarted ${sensorAt(button).name}`));
on("click", ".rename", (button) => {
  renaming = sensorAt(button);
  $("#rename").reset();
  $("dialog").showModal();
});
on("click", "#cancel", () => $("dialog").close());
onSubmit("#rename", (form) => {
  log(`Renamed ${renaming.name} to ${form.get("to")}`);
  renaming.name = form.get("to");
  $("dialog").close();
  draw();
});
on("click", "[role=tab]", (chosen) => {
  for (const tab of $$("[role=tab]")) {
    tab.ariaSelected = tab === chosen;
    $(`#${tab.getAttribute("aria-controls")}`).hidden = tab !== chosen;
  }
});
onSubmit("#alerts", (form) => {
  const kinds = $$("toggle-switch[on]").map((toggle) => toggle.getAttribute("label"));
  log(`Saved: ${kinds.join(", ") || "no alerts"}, below ${form.get("level")}%`);
});
setInterval(tick, 1000);
tick();
draw();
