// Sorts, filters and reveals what the page already holds. It never turns text into markup.
"use strict";

const list = document.querySelector(".rows");
const filters = document.getElementById("filters");
const moreRows = document.getElementById("more-rows");
const headings = [...document.querySelectorAll("[data-sort]")];
const scoreHeading = headings.find((heading) => heading.dataset.sort === "score");
const PAGE = Number(list.dataset.page);
const NUMERIC = ["score", "last", "market"];
const collator = new Intl.Collator(undefined, { numeric: true });

// They come with the failed and the worst first, and ties keep that order.
const rows = [...list.children].map((element) => ({ element, cells: {} }));
const byId = new Map([...list.querySelectorAll("[id]")].map((element) => [element.id, element]));
let sorted = rows;
let matching = rows;
let shown = PAGE;

// A cell's text or number, or null if it is empty or the report has no such column.
function cell(row, key) {
  if (!(key in row.cells)) {
    const text = row.element.querySelector(`.${key}`)?.textContent ?? "–";
    row.cells[key] = text === "–" ? null : NUMERIC.includes(key) ? Number(text) : text;
  }
  return row.cells[key];
}

function sortBy(heading, direction) {
  const key = heading.dataset.sort;
  const sign = direction === "ascending" ? 1 : -1;
  const compare = NUMERIC.includes(key) ? (a, b) => a - b : collator.compare;
  const worstFirst = heading === scoreHeading && direction === heading.dataset.first;
  sorted = worstFirst ? rows : [...rows].sort((one, other) => {
    const [a, b] = [cell(one, key), cell(other, key)];
    return a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b);
  });
  for (const other of headings) other.dataset.direction = other === heading ? direction : "";
  filter();
}

function filter() {
  const { words, least, most, status, ...labels } = Object.fromEntries(new FormData(filters));
  const tests = [];
  for (const [key, wanted] of Object.entries(labels)) {
    if (wanted) tests.push((row) => cell(row, key) === wanted);
  }
  if (status === "degraded") tests.push((row) => "degraded" in row.element.dataset);
  else if (status) tests.push((row) => row.element.dataset.status === status);
  if (least || most) tests.push((row) => cell(row, "score") !== null);
  if (least) tests.push((row) => cell(row, "score") >= Number(least));
  if (most) tests.push((row) => cell(row, "score") <= Number(most));
  for (const word of words.toLowerCase().match(/\S+/g) ?? []) {
    tests.push((row) => (row.words ??= searchText(row)).includes(word));
  }
  matching = sorted.filter((row) => tests.every((test) => test(row)));
  shown = PAGE;
  draw();
}

function searchText(row) {
  const item = cell(row, "facts").split(" · ")[0];
  return `${cell(row, "whole") ?? cell(row, "question")} ${item}`.toLowerCase();
}

function draw() {
  const visible = matching.slice(0, shown).map((row) => row.element);
  for (const element of visible) element.hidden = false;
  list.replaceChildren(...visible);
  const [found, all, left] = [matching.length, rows.length, matching.length - visible.length];
  document.getElementById("count").textContent =
    `${found.toLocaleString("en")} of ${all.toLocaleString("en")} match.`;
  moreRows.hidden = !left;
  moreRows.textContent = `Show more (${left.toLocaleString("en")} left)`;
}

for (const heading of headings) {
  heading.addEventListener("click", () => {
    const { direction, first = "ascending" } = heading.dataset;
    const reversed = direction === "ascending" ? "descending" : "ascending";
    sortBy(heading, direction ? reversed : first);
    const table = document.getElementById("list");
    if (table.getBoundingClientRect().top < 0) table.scrollIntoView();
  });
}

filters.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());

moreRows.addEventListener("click", () => {
  const top = scrollY;
  shown *= 2;
  draw();
  scrollTo(0, top);
});

// An opened row gets its question's chart, and the calls of a run that it shared.
list.addEventListener("toggle", (event) => {
  for (const place of event.target.querySelectorAll("[data-copy]:empty")) {
    const id = place.dataset.copy;
    const copy = (byId.get(id) ?? document.getElementById(id)).cloneNode(true);
    copy.removeAttribute("id");
    copy.hidden = false;
    place.append(copy);
  }
}, true);

// A leading row is among the first of its status and type, however many rows there are.
for (const link of document.querySelectorAll(".lead a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const row = rows.find((one) => `#${one.element.id}` === link.hash);
    filters.reset();
    if (rows.indexOf(row) >= PAGE) {
      filters.elements.status.value = row.element.dataset.status;
      if (filters.elements.type) filters.elements.type.value = cell(row, "type");
    }
    sortBy(scoreHeading, scoreHeading.dataset.first);
    row.element.open = true;
    row.element.scrollIntoView();
    row.element.firstElementChild.focus({ preventScroll: true });
  });
}

const moreCharts = document.getElementById("more-charts");
if (moreCharts) {
  const waiting = [...document.querySelectorAll(".charts > [hidden]")];
  moreCharts.hidden = !waiting.length;
  moreCharts.addEventListener("click", () => {
    for (const chart of waiting.splice(0, 24)) chart.hidden = false;
    moreCharts.hidden = !waiting.length;
  });
}

filters.hidden = false;
sortBy(scoreHeading, scoreHeading.dataset.first);
