let share = 1;

function draw() {
  $("tbody").innerHTML = each(basket, (line, index) => `<tr>
    <td class="line">${line.quantity} × ${line.name} (${line.options})<td>£${line.quantity * line.price}
    <td><button data-line="${index}">Remove</button>`);
  const total = basket.reduce((sum, line) => sum + line.quantity * line.price, 0);
  $("#total").textContent = `Total: £${(total * share).toFixed(2)}`;
}

on("click", "[data-line]", (button) => {
  basket.splice(button.dataset.line, 1);
  saveBasket();
  draw();
});
onSubmit("form", (form) => {
  share = form.get("code").trim().toUpperCase() === "RIDGE10" ? 0.9 : 1;
  $("[role=alert]").textContent = share === 1 ? "We do not know that code." : "";
  draw();
});
draw();
