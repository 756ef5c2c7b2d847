// Title: [text, facts, source]. Square brackets make a link.
const ARTICLES = {
  "Verrow Isles": ["The Verrow Isles are a chain of three inhabited islands: [Great Verrow], [Skerra] and [Little Tolm]. They live by fishing, weaving and the summer ferry. The year turns on the [Lantern Regatta].", { Capital: "[Port Ansel]", Population: "8,140" }, "Island census, 1991"],
  "Great Verrow": ["Great Verrow is the largest of the [Verrow Isles]. The [River Lune] runs from its moor to the sea at [Port Ansel].", { Area: "212 km²", "Highest point": "[Mount Harrow]" }, "Survey of the Isles, sheet 1"],
  Skerra: ["Skerra is a low, treeless island, known for the [Skerra Light] and for [Skerra Tweed].", { Area: "48 km²", Bird: "[Ashen Petrel]" }, "Survey of the Isles, sheet 2"],
  "Little Tolm": ["Little Tolm has one road, one school and ninety people. [Ines Calloway] was born here.", { Area: "9 km²" }, "Survey of the Isles, sheet 3"],
  "Port Ansel": ["Port Ansel is the capital of the [Verrow Isles]. It was founded by [Ansel Crake] and rebuilt in stone after the [Herring Fire].", { Founded: "1712", River: "[River Lune]" }, "Harbour minute books"],
  "Port Ansel Museum": ["The museum fills a former net loft in [Port Ansel]. It keeps the drawings of [Ines Calloway].", { Opened: "1954" }, "Museum catalogue"],
  "Ansel Crake": ["Ansel Crake was a salt trader who ran aground on [Great Verrow] and never left.", { Born: "1671", Died: "1749" }, "The Crake letters"],
  "Skerra Light": ["The Skerra Light is a granite lighthouse on [Skerra]. It was designed by [Ines Calloway] and built by [Osric Bell].", { "First lit": "1868", Height: "41 m" }, "Keepers' logs, volume 4"],
  "Skerra Tweed": ["Skerra Tweed is a heavy cloth, dyed with lichen and woven only on [Skerra].", { Weave: "Broken twill" }, "Weavers' guild pattern book"],
  "Ines Calloway": ["Ines Calloway was an engineer. She trained in [Port Ansel], and her best-known work is the [Skerra Light].", { Born: "1829", Birthplace: "[Little Tolm]" }, "Notebooks of an engineer"],
  "Osric Bell": ["Osric Bell was a mason who quarried his stone on [Mount Harrow].", { Born: "1818", Birthplace: "[Port Ansel]" }, "Quarry ledgers"],
  "Mount Harrow": ["Mount Harrow is a granite dome on [Great Verrow], and the source of the [River Lune].", { Height: "704 m" }, "Survey of the Isles, sheet 1"],
  "River Lune": ["The Lune falls from [Mount Harrow] through peat, which turns it the colour of tea.", { Length: "19 km" }, "Anglers' yearbook"],
  "Ashen Petrel": ["The ashen petrel is a small seabird that nests in the walls of [Skerra] and comes ashore only at night.", { Wingspan: "38 cm" }, "Ringing reports, 1977"],
  "Herring Fire": ["The Herring Fire began in a smokehouse and burned most of [Port Ansel]. Boats that carried people to safety are remembered in the [Lantern Regatta].", { Year: "1803" }, "Parish register"],
  "Lantern Regatta": ["The Lantern Regatta is a night race from [Port Ansel] to [Skerra], rowed on the last Saturday of August.", { "First held": "1804" }, "Rowing club annals"],
};
