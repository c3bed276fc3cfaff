// A reply as a view that fits its data, or else as its lines.

import { lineChart, took, waterfall } from "./charts.js";
import { command, draft, el, link, linked, moment } from "./dom.js";

const number = new Intl.NumberFormat("en", { maximumSignificantDigits: 12 }).format;
const percent = (chance) => `${Number((chance * 100).toPrecision(10))}%`;
const tag = (text) => el("span", { class: "tag" }, text);
const dim = (...text) => el("p", { class: "dim" }, text);
const each = (rows, ...keys) => rows?.length > 0 && rows.every((row) => keys.every((key) => key in row));

function hits({ results, first, engines, before }) {
  const rows = results.map((hit, n) =>
    el(
      "li",
      {},
      el("span", { class: "rank", "aria-hidden": "true" }, first + n),
      el(
        "div",
        {},
        el("p", { class: "headline" }, link(hit.url, hit.title || hit.url)),
        el("p", { class: "about" }, el("time", {}, hit.published?.slice(0, 10) ?? "undated"),
          (hit.engines?.length ? hit.engines : [hit.engine]).map(tag), el("span", { class: "address" }, hit.url)),
        hit.snippet && dim(hit.snippet),
      ),
      command(`read ${first + n}`, "Read", {
        "aria-label": `Read ${first + n}: ${hit.title}`,
        "data-hit": first + n - 1,
        "data-url": hit.url,
      }),
    ),
  );
  const ranking = results.find((hit) => hit.ranking)?.ranking;
  return [
    el("ol", { class: "hits card", start: first }, rows),
    dim(`Asked: ${engines.join(", ")}.`, before && ` Nothing after ${moment(before)}.`, ranking && ` Ranking: ${ranking}.`),
  ];
}

function markets({ markets }) {
  const cards = markets.map((market) => {
    const history = market.history.map((price) => [price.at, price.probability]);
    const gauge = el("span");
    gauge.style.width = percent(market.probability);
    return el(
      "div",
      { class: "card" },
      el("div", { class: "figure" }, el("p", { class: "headline" }, link(market.url, market.question)),
        el("strong", {}, percent(market.probability))),
      el("p", { class: "about" }, el("b", {}, market.outcome), tag(market.source), el("time", {}, moment(market.at))),
      history.length > 1 ? lineChart(history, percent, (at) => at.slice(0, 16).replace("T", " ")) : el("div", { class: "gauge" }, gauge),
      market.closes && dim(`Closes ${moment(market.closes)}.`),
      "volume" in market && dim(`Volume ${number(Math.round(market.volume))} ${market.volume_unit}.`),
      market.rules && dim(`Rules: ${market.rules}`),
    );
  });
  return el("div", { class: "markets" }, cards);
}

function series({ id, title, units, source, vintage, observations, note, related }) {
  const rows = observations.map(({ date, value }) => el("tr", {}, el("th", { scope: "row" }, date), el("td", {}, number(value))));
  return el(
    "div",
    { class: "card series" },
    el("div", { class: "figure" }, el("p", { class: "headline" }, title ? `${id}: ${title}` : id),
      el("strong", {}, number(observations.at(-1).value))),
    el("p", { class: "about" }, units && el("b", {}, units), tag(source), vintage ? `as known on ${vintage}` : "latest revision"),
    lineChart(observations.map(({ date, value }) => [date, value]), number),
    note && el("p", { class: "warn" }, note),
    el("details", {}, el("summary", {}, "Readings"), el("table", {}, el("tbody", {}, rows.reverse()))),
    Object.entries(related).map(([name, about]) => dim(`Also: ${name}, ${about}`)),
  );
}

/** A `command` in a room's description can be clicked, which types it but does not run it. */
const described = (text) =>
  text.split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? draft(part, part, { class: "quoted" }) : linked(part)));

export const roomView = ({ title, description, asof, present, items, exits }) => [
  el("h2", {}, title),
  description && el("p", { class: "prose" }, described(description)),
  asof && el("p", { class: "warn" }, `Time lock: tools see nothing after ${moment(asof)}.`),
  present.length > 0 && dim(`Here: ${present.join(", ")}`),
  items.length > 0 && dim(`Items: ${items.join(", ")}`),
  dim(`Exits: ${Object.keys(exits).join(", ") || "none"}`),
];

const isPicture = ({ image, mime_type }) => image && /^image\/(png|jpeg|webp|gif)$/.test(mime_type);

function picture(reply) {
  const { images, connector, title, url } = reply.data;
  const alt = connector ? `Picture from ${connector}` : `Screenshot of ${title || url || "a page"}`;
  const pictures = (Array.isArray(images) ? images : [reply.data])
    .filter(isPicture)
    .map(({ image, mime_type }) => el("img", { class: "picture", src: `data:${mime_type};base64,${image}`, alt }));
  const words = reply.lines.filter(([text]) => !text.endsWith("in data.image."));
  return [...pictures, lines({ lines: words })];
}

/** Lines in columns keep them, and a screen reader gets their spoken form. */
function lines(reply) {
  const columns = reply.lines.some(([text, , spoken]) => spoken !== null || /\S {2,}\S.*\S {2,}\S/.test(text));
  const rows = reply.lines.map(([text, tone, spoken]) =>
    spoken === null
      ? el("p", { class: tone }, linked(text || " "))
      : [el("p", { class: tone, "aria-hidden": "true" }, text), spoken && el("p", { class: "unseen" }, spoken)],
  );
  return el("div", { class: columns ? "lines columns" : "lines" }, rows);
}

function view(reply) {
  const { data } = reply;
  try {
    if (isPicture(data)) return picture(reply);
    if (each(data.results, "title", "url") && data.first) return hits(data);
    if (each(data.markets, "probability", "history")) return markets(data);
    if (each(data.observations, "date", "value")) return series(data);
    if (data.waterfall) return [el("p", { class: "headline" }, data.traces[0].command), waterfall(data.traces[0])];
    if (data.room && data.exits && data.present) return roomView(data);
    if (data.status === "read") return el("div", { class: "card page" }, lines(reply));
  } catch {
    // A macro or script can return any data, and it only looked like one of these.
  }
  return lines(reply);
}

function troubles({ trouble, error }) {
  const untold = trouble.filter(({ message }) => !error?.message.includes(message));
  return untold.map(({ source, kind, message }) =>
    el("p", { class: "trouble" }, el("b", {}, kind === "adjusted" ? `Adjusted: ${source}` : `Not answered: ${source}`), ` ${message}`),
  );
}

function traceButton(trace, entry) {
  let drawn = null;
  const button = el("button", { type: "button", class: "trace", "aria-expanded": "false" }, `Trace ${took(trace.duration_ms)}`);
  button.addEventListener("click", () => {
    drawn?.remove();
    drawn = drawn ? null : entry.appendChild(waterfall(trace));
    button.setAttribute("aria-expanded", Boolean(drawn));
    drawn?.scrollIntoView({ block: "nearest" });
  });
  return button;
}

export function replyView(reply) {
  const body = reply.ok
    ? view(reply)
    : el("p", { class: "failure" }, el("b", {}, reply.error.code.replaceAll("_", " ")), " ", reply.error.message);
  // Hits have buttons of their own. A last word in capitals, as in `trace ID`, is a blank to fill in.
  const offered = reply.next.filter((step) => !(reply.data.results && /^read \d+$/.test(step)));
  const steps = offered.map((step) => (/ [A-Z]+$/.test(step) ? draft(step.replace(/[A-Z]+$/, ""), step) : command(step)));
  const entry = el("div", { class: "reply" }, body, troubles(reply));
  entry.append(
    el("div", { class: "meta" }, reply.cached && tag("cached"), reply.trace && traceButton(reply.trace, entry)),
  );
  if (steps.length) entry.lastChild.before(el("div", { class: "chips steps" }, el("span", { class: "dim" }, "Next"), steps));
  return entry;
}
