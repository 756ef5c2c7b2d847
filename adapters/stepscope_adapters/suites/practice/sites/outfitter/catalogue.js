const PER_PAGE = 6;
const ORDERS = {
  Featured: () => 0,
  "Price: low to high": (a, b) => a.price - b.price,
  "Price: high to low": (a, b) => b.price - a.price,
  "Lightest first": (a, b) => a.grams - b.grams,
};

function draw(page = 1) {
  const kind = query.get("kind");
  const found = PRODUCTS.filter((product) => !kind || product.kind === kind)
    .filter((product) => $$("input:checked").every((box) => product.tags.includes(box.value)))
    .sort(ORDERS[$("select").value]);
  const pages = Array.from({ length: Math.ceil(found.length / PER_PAGE) }, (_, index) => index + 1);
  $("h1").textContent = kind ?? "All gear";
  $("#products").innerHTML = each(found.slice((page - 1) * PER_PAGE, page * PER_PAGE), (product) =>
    `<li>${picture(product)}<a href="product.html?id=${slug(product.name)}">${product.name}</a>
      <small>£${product.price} · ${product.grams} g</small></li>`);
  $("nav").innerHTML = each(pages, (number) =>
    `<button aria-label="Page ${number}" aria-current="${number === page}">${number}</button>`);
}

on("change", "aside", () => draw());
on("click", "nav button", (button) => draw(Number(button.textContent)));
draw();
