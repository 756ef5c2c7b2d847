const $ = (selector) => document.querySelector(selector);
const query = new URLSearchParams(location.search);
const pounds = (price) => `£${price.toFixed(2)}`;
const announce = (text) => ($("[role=status]").textContent = text);

const cover = (book) => `<div class="cover art-${book.art}" style="--colour: ${book.colour}"
  data-title="${book.title}" aria-hidden="true"></div>`;

function shelve(books) {
  $(".shelf").innerHTML = books.map((book) => `<li>${cover(book)}
    <a href="book.html?id=${book.id}">${book.title}</a>
    <span>${book.author} · ${pounds(book.price)}</span></li>`).join("");
}

function onSubmit(describe) {
  $("main form").addEventListener("submit", (event) => {
    event.preventDefault();
    announce(describe(new FormData(event.target)));
  });
}

const ORDERS = {
  Featured: () => 0,
  Title: (a, b) => a.title.localeCompare(b.title),
  "Lowest price": (a, b) => a.price - b.price,
  "Highest price": (a, b) => b.price - a.price,
};

const PAGES = {
  index: () => shelve(BOOKS.slice(0, 5)),

  shelf() {
    const words = (query.get("q") ?? "").trim().toLowerCase();
    const genre = query.get("genre");
    const books = BOOKS.filter((book) =>
      genre ? book.genre === genre : `${book.title} ${book.author}`.toLowerCase().includes(words));
    $("h1").textContent = genre ?? (words ? `Results for “${words}”` : "All books");
    $("select").addEventListener("change", (event) => shelve([...books].sort(ORDERS[event.target.value])));
    shelve(books);
  },

  book() {
    const book = BOOKS.find(({ id }) => id === query.get("id")) ?? BOOKS[0];
    document.title = `${book.title} · Juniper Books`;
    $(".book").innerHTML = `${cover(book)}<div>
      <h1>${book.title}</h1><p>by ${book.author} · ${book.genre}</p>
      <p class="blurb">${book.blurb}</p><p class="price">${pounds(book.price)}</p>
      <label>Format <select><option>Paperback<option>Hardback<option>Audiobook</select></label>
      <button>Add to basket</button><p role="status"></p></div>`;
    $(".book button").addEventListener("click", () =>
      announce(`In your basket: ${book.title} (${$("select").value})`));
  },

  events() {
    const reserved = [];
    for (const row of document.querySelectorAll("tr")) {
      const button = row.querySelector("button");
      button.addEventListener("click", () => {
        reserved.push(row.querySelector("th").textContent);
        Object.assign(button, { disabled: true, textContent: "Reserved" });
        announce(`Seat reserved: ${reserved.join(", ")}`);
      });
    }
  },

  newsletter: () => onSubmit((form) => `Subscribed: ${form.get("reader")}, ${form.get("email")}`),
  account: () => onSubmit((form) => `Saved: ${form.getAll("extra").join(", ") || "no extras"}`),
};

const genres = [...new Set(BOOKS.map((book) => book.genre))];
document.body.insertAdjacentHTML("afterbegin", `<header>
  <a class="brand" href="index.html">Juniper Books</a>
  <form action="shelf.html" role="search">
    <input name="q" aria-label="Search books" placeholder="Title or author"><button>Search</button>
  </form>
  <nav>
    ${genres.map((genre) => `<a href="shelf.html?${new URLSearchParams({ genre })}">${genre}</a>`).join("")}
    <a class="apart" href="events.html">Events</a>
    <a href="newsletter.html">Newsletter</a>
    <a href="account.html">Account</a>
  </nav></header>`);
document.body.insertAdjacentHTML("beforeend", `<footer>
  <span>Juniper Books is an invented shop. So are its books and their authors.</span>
  <a href="hours.html">Opening hours</a></footer>`);
PAGES[document.body.dataset.page]?.();
