const STATIONS = ["Aldmouth", "Brackwater", "Cinder Bay", "Dunlin Central", "Dunlin Sands", "Eelbrook"];
const TRAINS = [
  ["07:15", "08:40", "1 change", 31],
  ["09:05", "10:10", "Direct", 38],
  ["12:30", "14:05", "2 changes", 17],
  ["17:45", "18:55", "Direct", 26],
];
const booking = {};

function listTrains(form) {
  const [from, to] = ["from", "to"].map((end) => STATIONS.find((name) => slug(name) === slug(form.get(end).trim())));
  const known = from && to && from !== to;
  $("[role=alert]").textContent = known ? "" : "Choose two different stations from the list.";
  $("#step").innerHTML = "";
  if (!known) return;
  booking.Journey = `${from} to ${to}, ${form.get("date")}, adults: ${form.get("adults")}`;
  $("#step").innerHTML = `<section class="card"><h2 id="journey">${booking.Journey}</h2><table>
    <tr><th>Leaves<th>Arrives<th>Route<th>Fare<th>
    ${each(TRAINS, ([leaves, arrives, route, fare]) => `<tr><td><b>${leaves}</b><td>${arrives}<td>${route}
      <td>£${fare}<td><button data-train="${leaves}">Choose</button>`)}</table></section>`;
}

onSubmit("#plan", listTrains);

on("click", "[data-train]", (button) => {
  booking.Train = button.dataset.train;
  $("#step").innerHTML = `<form id="book" class="card stack">
    <h2>The <span id="train">${booking.Train}</span> from ${booking.Journey}</h2>
    <label class="field">Passenger name <input name="passenger" required></label>
    <fieldset class="row"><legend>Seat</legend>${each(["Any seat", "Window", "Aisle"], (seat, index) =>
      `<label><input type="radio" name="seat" value="${seat}" ${index ? "" : "checked"}> ${seat}</label>`)}</fieldset>
    <fieldset class="row"><legend>Extras</legend>
      <label><input type="checkbox" name="extra" value="Bicycle space"> Bicycle space</label>
      <label><input type="checkbox" name="extra" value="Travel insurance" checked> Travel insurance</label></fieldset>
    <button class="primary">Book ticket</button></form>`;
});

onSubmit("#book", (form) => {
  $("#step").innerHTML = receipt("You are booked", {
    ...booking,
    Passenger: form.get("passenger"),
    Seat: form.get("seat"),
    Extras: form.getAll("extra").join(", ") || "None",
  });
});

on("click", "dialog button", (button) => ($("#cookies").textContent = `Optional cookies ${button.value}`));
for (const field of $$("[role=combobox]")) suggest(field, STATIONS);

// A link to a journey goes straight to its trains; the front page asks about cookies first.
if (query.has("from")) {
  for (const end of ["from", "to"]) $(`[name=${end}]`).value = query.get(end);
  listTrains(new FormData($("#plan")));
} else {
  $("dialog").showModal();
}
