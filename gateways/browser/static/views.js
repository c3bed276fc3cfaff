// One function for each kind of view in `world/view.py`. Each is passed the view and its reply.

import { chart, waterfall } from "./charts.js";
import { command, draft, el, isWebAddress, link, linked, moment, table, tag } from "./dom.js";
import { download } from "./download.js";
import { markdown } from "./markdown.js";

const PICTURE_TYPES = /^image\/(png|jpeg|webp|gif)$/;
const EDITS = { same: "span", removed: "del", added: "ins" };
const COLUMNS = /\S {2,}\S.*\S {2,}\S/;

/** In a reply about the past, a bare address is no link: it would lead to today's page. */
const words = (text, reply) => (reply.dated ? text : linked(text));

const read = ({ number, place }, label, reply, attributes) =>
  command(`read ${number}`, label, { "data-offer": reply.offer, "data-link": place, ...attributes });

function leadsTo(target, label, reply) {
  if (!target.bound && isWebAddress(target.url)) return link(target.url, label);
  return read(target, label, reply, { class: "link", title: target.bound && `Read it as of ${moment(target.bound)}` });
}

function line({ text, tone, spoken }, reply) {
  const fixed = tone === "verbatim" || COLUMNS.test(text);
  const shown = el("p", { class: `line ${tone}${fixed ? " fixed" : ""}` }, spoken === null ? words(text || " ", reply) : text);
  if (spoken === null) return shown;
  shown.setAttribute("aria-hidden", "true");
  return [shown, spoken && el("p", { class: "unseen" }, spoken)];
}

/** An indented line, or words in backticks, can be clicked. That types them but does not run them. */
function prose({ text }, reply) {
  const example = (typed) => draft(typed, typed, { class: "quoted" });
  const row = (one) =>
    /^ {2,}[a-z]/.test(one)
      ? el("p", { class: "example" }, example(one.trim()))
      : el("p", { class: "line" }, (one || " ").split(/`([^`]+)`/).map((part, n) => (n % 2 ? example(part) : words(part, reply))));
  return el("div", {}, text.split("\n").map(row));
}

/** A source's own line is a link from end to end. */
function citing({ line: { text, tone }, links, claim }, reply) {
  const own = !claim && links.find(({ number, url }) => text.startsWith(`[${number}] `) && text.endsWith(url));
  if (own) return el("p", { class: "source dim" }, leadsTo(own, text, reply));
  const markers = text.split(/(\[\d+\])/).map((part) => {
    const cited = links.find(({ number }) => part === `[${number}]`);
    return cited ? leadsTo(cited, part, reply) : part;
  });
  const said = claim.split(/^\[([a-z][^\]]*)\]/).map((part, n) => (n % 2 ? tag(part) : part));
  return el("p", { class: `claim ${tone}` }, said, markers);
}

function picture({ about, image, mime_type, url, place }, reply) {
  const missing = el("p", { class: "dim" }, url ? "The picture could not be fetched." : `${about} is not shown.`);
  if (!url && !(image && PICTURE_TYPES.test(mime_type))) return missing;
  const src = url ? `picture/${reply.offer}/${place}` : `data:${mime_type};base64,${image}`;
  return el("img", { class: "picture", loading: "lazy", src, alt: about, onerror: ({ target }) => target.replaceWith(missing) });
}

function item({ title, link: target, number, figure, about, tags, body }, reply) {
  const name = title || target?.url;
  const address = target && el("span", { class: "address" }, target.url);
  return el(
    "div",
    { class: "item" },
    number !== null && el("span", { class: "rank" }, number),
    el(
      "div",
      { class: "matter" },
      el("p", { class: "headline" }, target ? leadsTo(target, name, reply) : name),
      el("p", { class: "about" }, about && el("span", {}, about), tags.map(tag), address),
      drawViews(body, reply),
    ),
    figure && el("strong", {}, figure),
    target && number !== null && read(target, "Read", reply, { class: "read", "aria-label": `Read ${number}: ${name}` }),
  );
}

function buttons({ choices }) {
  const button = ([label, typed], n) => command(typed, label, { class: n === 0 && "primary", title: typed });
  return choices.length > 0 && el("div", { class: "chips choices" }, choices.map(button));
}

function timeline({ moments: all }, reply) {
  const step = ({ at, who, what, cost, body }) =>
    el(
      "li",
      {},
      el("p", { class: "about" }, el("time", { datetime: at }, `${at.slice(0, 10)} ${at.slice(11, 19)}`), cost && tag(cost)),
      el("p", { class: "line" }, el("b", {}, who), " ", what),
      drawViews(body, reply),
    );
  return el("ol", { class: "timeline" }, all.map(step));
}

const KINDS = {
  buttons,
  download,
  moments: timeline,
  line,
  prose,
  citing,
  diff: ({ parts }) => el("p", { class: "line diff" }, parts.map(([mark, text]) => [el(EDITS[mark], {}, text), " "])),
  picture,
  item,
  chart,
  markdown: ({ text }, reply) => markdown(text, (part) => words(part, reply)),
  waterfall: ({ trace }) => waterfall(trace),
  card: ({ body }, reply) => el("div", { class: "card" }, drawViews(body, reply)),
  folded: ({ label, body }, reply) => el("details", {}, el("summary", {}, label), drawViews(body, reply)),
  table: ({ rows }, reply) => {
    const cells = (heading) => rows.filter((row) => row.heading === heading).map((row) => row.cells.map((cell) => cell.trim()));
    return table(cells(true), cells(false), (cell) => words(cell, reply));
  },
};

export function drawViews(views, reply) {
  const grouped = [];
  for (const view of views) {
    if (view.kind !== "row") grouped.push(view);
    else if (grouped.at(-1)?.kind === "table" && !view.heading) grouped.at(-1).rows.push(view);
    else grouped.push({ kind: "table", rows: [view] });
  }
  return grouped.map((view) => KINDS[view.kind](view, reply));
}
