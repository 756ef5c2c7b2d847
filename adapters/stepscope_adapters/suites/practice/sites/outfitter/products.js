const PRODUCTS = [
  ["Squall Shell", "Jackets", 149, 380, "waterproof recycled"],
  ["Corrie Two", "Tents", 289, 1900, "waterproof"],
  ["Rambler 22", "Packs", 59, 610, "recycled"],
  ["Ember Down", "Jackets", 199, 420, "recycled"],
  ["Bothy Four", "Tents", 429, 3800, "waterproof recycled"],
  ["Portage 45", "Packs", 119, 1150, "waterproof"],
  ["Heather Fleece", "Jackets", 69, 340, "recycled"],
  ["Midge Net Solo", "Tents", 89, 540, ""],
  ["Rambler 32", "Packs", 79, 780, "recycled"],
  ["Squall Shell Lite", "Jackets", 109, 210, "waterproof"],
  ["Corrie One", "Tents", 219, 1250, "waterproof"],
  ["Summit Sack", "Packs", 35, 190, ""],
  ["Gale Smock", "Jackets", 85, 160, ""],
  ["Tarn Tarp", "Tents", 75, 620, "waterproof recycled"],
  ["Drover 65", "Packs", 169, 1850, "waterproof recycled"],
].map(([name, kind, price, grams, tags], index) => ({ name, kind, price, grams, tags, hue: 20 + index * 47 }));

const OUTLINES = {
  Jackets: "M42 14h16l14 8 12 36-9 3-8-21v28H33V40l-8 21-9-3 12-36zM50 16v52",
  Tents: "M50 14 90 66H10zM50 14v22L38 66M50 36l12 30",
  Packs: "M32 26q0-12 18-12t18 12l3 42H29zM32 32h36M39 44h22v16H39z",
};

const picture = ({ kind, hue }) => `<svg viewBox="0 0 100 80" aria-hidden="true" style="--hue: ${hue}">
  <path d="${OUTLINES[kind]}"/></svg>`;

const basket = JSON.parse(sessionStorage.basket ?? "null") ?? [
  { name: "Summit Sack", options: "Moss", quantity: 1, price: 35 },
  { name: "Tarn Tarp", options: "Slate", quantity: 1, price: 75 },
];
const saveBasket = () => (sessionStorage.basket = JSON.stringify(basket));
