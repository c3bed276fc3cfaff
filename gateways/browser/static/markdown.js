// A page's text. It has a line for each paragraph, and headings, lists, tables, quotations and code.

import { el, table } from "./dom.js";

const HEADING = /^(#{1,6}) +(\S.*)/;
const BULLET = /^( *)([-*+]|\d{1,4}[.)]) +(\S.*)/;
const QUOTE = /^> ?/;
const ROW = /^\|.*\|\s*$/;
const RULE = /^\|(\s*:?-{3,}:?\s*\|)+\s*$/;

const cells = (row) => row.trim().slice(1, -1).split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));

/** The marker is the text's own, so that no number changes. */
function bullet(line, words) {
  const [, indent, marker, text] = line.match(BULLET);
  const node = el("li", {}, el("span", {}, /\d/.test(marker) ? marker : "•"), " ", el("span", {}, words(text)));
  node.style.marginLeft = `${Math.min(indent.length, 12) * 0.6}em`;
  return node;
}

/** `plain(text)` makes the nodes of a run of text. */
export function markdown(text, plain) {
  const words = (run) => run.split(/`([^`]+)`/).map((part, n) => (n % 2 ? el("code", {}, part) : plain(part)));
  const [lines, blocks] = [text.split("\n"), []];
  let at = 0;
  const takeWhile = (wanted) => {
    const from = at;
    while (at < lines.length && wanted(lines[at])) at++;
    return lines.slice(from, at);
  };
  while (at < lines.length) {
    const line = lines[at];
    if (line.startsWith("```")) {
      at++;
      blocks.push(el("pre", { class: "code" }, takeWhile((one) => !one.startsWith("```")).join("\n")));
      at++;
    } else if (ROW.test(line)) {
      const rows = takeWhile((one) => ROW.test(one));
      const rule = rows.findIndex((row) => RULE.test(row));
      blocks.push(table(rows.slice(0, Math.max(rule, 0)).map(cells), rows.slice(rule + 1).map(cells), words));
    } else if (QUOTE.test(line)) {
      const quoted = takeWhile((one) => QUOTE.test(one)).map((one) => one.replace(QUOTE, ""));
      blocks.push(el("blockquote", {}, quoted.join("\n").split(/\n\n+/).map((part) => el("p", {}, words(part)))));
    } else if (BULLET.test(line)) {
      blocks.push(el("ul", {}, takeWhile((one) => BULLET.test(one)).map((one) => bullet(one, words))));
    } else {
      const [, marks, title] = line.match(HEADING) ?? [];
      if (line.trim()) blocks.push(marks ? el(`h${Math.min(6, Math.max(3, marks.length + 1))}`, {}, words(title)) : el("p", {}, words(line)));
      at++;
    }
  }
  return el("div", { class: "article" }, blocks);
}
