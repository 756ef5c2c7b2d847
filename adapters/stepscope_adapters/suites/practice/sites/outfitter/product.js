const product = PRODUCTS.find(({ name }) => slug(name) === query.get("id")) ?? PRODUCTS[0];
const sizes = `<label class="field">Size <select name="option" required>
  <option value="">Choose a size<option>Small<option>Medium<option>Large<option disabled>Extra large (sold out)
  </select></label>`;

document.title = `${product.name} · Fernhill Outfitters`;
$("main").innerHTML = `${picture(product)}<form class="stack">
  <h1>${product.name}</h1><h2>£${product.price}</h2>
  <p>Weighs ${product.grams} g. Sewn in our own workshop and tried on wet hills.</p>
  <fieldset class="row"><legend>Colour</legend>${each(["Moss", "Slate", "Rust"], (colour, index) =>
    `<label class="chip"><input type="radio" name="option" value="${colour}" ${index ? "" : "checked"}>${colour}</label>`)}
  </fieldset>
  ${product.kind === "Jackets" ? sizes : ""}
  <label class="field">Quantity <input type="number" name="quantity" value="1" min="1" max="9" required></label>
  <button class="primary">Add to basket</button></form>`;

onSubmit("form", (form) => {
  const { name, price } = product;
  basket.push({ name, price, options: form.getAll("option").join(", "), quantity: Number(form.get("quantity")) });
  saveBasket();
  location.href = "basket.html";
});
