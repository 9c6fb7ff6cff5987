// Building elements, and writing numbers. Whatever is not an element becomes
// text, so nothing from a record is ever read as markup.

export const find = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const cell = (kind, ...children) => html("td", { class: kind }, ...children);

// showRows fills a card's table, and the note below it.
export function showRows(card, rows, note = "") {
  card.querySelector("tbody").replaceChildren(...rows);
  card.querySelector("table").hidden = rows.length === 0;
  showNote(card, note);
}

export function showNote(card, note) {
  const container = card.querySelector(".note");
  container.textContent = note instanceof Error ? note.message : note;
  container.classList.toggle("bad", note instanceof Error);
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => compact.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));

function scaled(n, step, units) {
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= step;
  return `${Number(n.toPrecision(3))} ${units[unit]}`;
}

export const bytes = (n) => scaled(n, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

export const duration = (seconds) => scaled(seconds * 1e9, 1000, ["ns", "µs", "ms", "s"]);

export const timeOfDay = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
