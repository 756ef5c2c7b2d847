const BOOKS = [
  ["The Salt Orchard", "Mara Quill", "Fiction", 14.5, "#c8553d", "Three sisters inherit an orchard that the sea wants back."],
  ["Paper Moons", "Idris Vane", "Science fiction", 11, "#28406b", "A cartographer maps a planet whose moons are forged."],
  ["The Ninth Key", "Odile Marsh", "Mystery", 9.5, "#2f5d50", "A hotel has eight rooms, and one key too many."],
  ["Small Weather", "Tomas Wren", "Poetry", 8, "#b9832a", "Forty poems about rain, kitchens and waiting."],
  ["A Winter Lighthouse", "Edda Holm", "Fiction", 12, "#4f7c96", "A keeper's last season, told through her log."],
  ["Orbit of Ash", "Juno Achebe", "Science fiction", 15, "#6b3a5b", "The last ferry off a burning station has one seat left."],
  ["Death at Low Tide", "Odile Marsh", "Mystery", 8.5, "#39424e", "The footprints lead out to sea, and none lead back."],
  ["Field Notes for Owls", "Pia Lindqvist", "Poetry", 10, "#6d7b3c", "Night poems from a year spent in a forest hut."],
  ["The Glass Ferry", "Mara Quill", "Fiction", 7.5, "#3d8b84", "Two strangers cross the same river every day for a decade."],
  ["Signal Garden", "Idris Vane", "Science fiction", 9, "#a4492f", "Something is growing in the radio telescope."],
].map(([title, author, genre, price, colour, blurb], index) => ({
  id: title.toLowerCase().replaceAll(" ", "-"),
  art: index % 4,
  title, author, genre, price, colour, blurb,
}));
