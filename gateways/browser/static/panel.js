// The side panel, and the badge of a time lock.

import { byId, command, draft, el, moment, svg } from "./dom.js";

const CELL = { width: 96, height: 66 };
const BOX = { width: 84, height: 42 };
const COMPASS = /^(north|south)?(east|west)?$/;

const section = (title, ...body) => el("section", {}, el("h3", {}, title), body);
const chips = (buttons) => el("div", { class: "chips" }, buttons);

export function drawPanel({ room, others, usage, typed, map }) {
  const panel = byId("panel");
  const focused = panel.contains(document.activeElement) && document.activeElement.textContent;
  const verb = (name) => (typed.includes(name) ? draft : command)(`${name} `, name, { title: usage[name], class: "verb" });
  const titles = new Map(map.map((one) => [one.id, one.title]));
  const exits = Object.entries(room.exits).map(([way, to]) =>
    command(`go ${way}`, [el("b", {}, way), " ", el("span", {}, titles.get(to) ?? to)], { class: "exit" }),
  );
  const people = room.present.map((name) => command(`look ${name}`, name, { class: "person" }));
  const parts = [
    el("h2", {}, room.title),
    drawMap(map),
    section("Exits", exits.length ? exits : el("p", { class: "dim" }, "None")),
    section(
      "Here",
      people.length ? chips(people) : el("p", { class: "dim" }, "Only you"),
      others > 0 && el("p", { class: "dim" }, `and ${others} more`),
    ),
    room.items.length > 0 && section("Items", chips(room.items.map((name) => command(`look ${name}`, name)))),
    section("Verbs", chips([...new Set([...room.verbs, "look", "help"])].map(verb))),
  ];
  panel.replaceChildren(...parts.filter(Boolean));
  if (focused) {
    ([...panel.querySelectorAll("button")].find((one) => one.textContent === focused) ?? byId("line")).focus();
  }
  const lock = room.asof ? `Time lock: ${moment(room.asof)}` : "";
  if (byId("lock").textContent !== lock) byId("lock").textContent = lock;
  byId("play").classList.toggle("locked", Boolean(lock));
}

/** The exits say the same in words, so the map's rooms are shortcuts for a pointer alone. */
function drawMap(rooms) {
  const at = new Map(rooms.map(({ id, x, y }) => [id, { x: x * CELL.width, y: y * CELL.height }]));
  const extent = (axis, size) => {
    const values = [...at.values()].map((place) => place[axis]);
    return [Math.min(...values) - size / 2, Math.max(...values) + size / 2];
  };
  const [[left, right], [top, bottom]] = [extent("x", CELL.width), extent("y", CELL.height)];
  const ways = rooms.flatMap(({ id, exits }) =>
    Object.entries(exits).map(([way, to]) =>
      svg("line", {
        x1: at.get(id).x, y1: at.get(id).y, x2: at.get(to).x, y2: at.get(to).y,
        class: !COMPASS.test(way) && "other",
      }),
    ),
  );
  const boxes = rooms.map(({ id, title }, n) => {
    const way = Object.keys(rooms[0].exits).find((name) => rooms[0].exits[name] === id);
    const rows = twoRows(title);
    return svg(
      "g",
      {
        transform: `translate(${at.get(id).x} ${at.get(id).y})`,
        class: n === 0 && "here",
        "data-line": n > 0 && (way ? `go ${way}` : `goto ${id}`),
      },
      svg("title", {}, title),
      svg("rect", { x: -BOX.width / 2, y: -BOX.height / 2, ...BOX, rx: 8 }),
      rows.map((row, r) => svg("text", { y: 4 + (r - (rows.length - 1) / 2) * 13 }, row)),
    );
  });
  const width = 3 * CELL.width;
  const viewBox = `${(left + right - width) / 2} ${top} ${width} ${bottom - top}`;
  const label = `Map: ${rooms.map((room) => room.title).join(", ")}`;
  return svg("svg", { id: "map", viewBox, role: "img", "aria-label": label }, ways, boxes);
}

function twoRows(title) {
  const cut = (text) => ([...text].length > 12 ? `${[...text].slice(0, 11).join("")}…` : text);
  const [, first, rest] = title.match(/^(.{1,12})(?: (.*))?$/u) ?? title.match(/^(\S*) ?(.*)/s);
  return [first, rest].filter(Boolean).map(cut);
}
