const TITLES = Object.keys(ARTICLES).sort();
const address = (title) => `index.html?article=${slug(title)}`;
const link = (title) => `<a href="${address(title)}">${title}</a>`;
const linked = (text) => text.replace(/\[(.+?)\]/g, (_, title) => link(title));

function article(title) {
  const [text, facts, source] = ARTICLES[title];
  const others = TITLES.filter((other) => ARTICLES[other][0].includes(`[${title}]`));
  document.title = `${title} · The Verrow Almanac`;
  return `<article><h1>${title}</h1><p>${linked(text)}</p>
    <details id="sources"><summary>Sources</summary><p>${source}</p></details>
    <details><summary>What links here</summary><p>${others.map(link).join(" · ") || "Nothing yet."}</p></details>
    <p><a href="index.html?cite=${slug(title)}" target="_blank">Cite this article</a></p></article>
    <aside class="card"><svg viewBox="0 0 200 110" aria-hidden="true">
      <path d="M20 70q5-40 40-42t45 25-25 38-60-21M125 30q20-18 40-4t-8 24-32-20M140 80q14-10 24 0t-8 13-16-13"/></svg>
      <dl>${each(Object.entries(facts), ([term, value]) => `<dt>${term}<dd>${linked(value)}`)}</dl></aside>`;
}

function results(words) {
  const found = TITLES.filter((title) => has(`${title} ${ARTICLES[title][0]}`, words));
  return `<article><h1>${words ? `Articles that mention “${plain(words)}”` : "All articles"}</h1>
    <ul id="results">${each(found, (title) => `<li>${link(title)}
      <p>${ARTICLES[title][0].replace(/[[\]]/g, "")}</p>`) || "Nothing was found."}</ul></article>`;
}

const named = (key) => TITLES.find((title) => slug(title) === query.get(key));
const citation = (title) => receipt("Citation", { Article: title, Work: "The Verrow Almanac, ninth edition" });

if (query.has("q")) $("main").innerHTML = results(query.get("q"));
else if (named("cite")) $("main").innerHTML = citation(named("cite"));
else $("main").innerHTML = article(named("article") ?? "Verrow Isles");
suggest($("[name=q]"), TITLES, (title) => (location.href = address(title)));
