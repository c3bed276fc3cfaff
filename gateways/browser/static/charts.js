// A line over time, and a trace as a waterfall.

import { el, svg } from "./dom.js";

const share = (value) => `${(value * 100).toFixed(3)}%`;

/** Round values that span low to high. */
function ticks(low, high) {
  const pad = low === high ? Math.abs(low) / 10 || 1 : 0;
  const rough = (high - low + 2 * pad) / 3;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((size) => size * unit >= rough);
  const [first, last] = [Math.floor((low - pad) / step), Math.ceil((high + pad) / step)];
  return Array.from({ length: last - first + 1 }, (_, n) => Number(((first + n) * step).toPrecision(12)));
}

/** `points` are [ISO time, value], oldest first. Labels are HTML, so they keep their size on a phone. */
export function lineChart(points, format, day = (iso) => iso.slice(0, 10)) {
  const values = points.map(([, value]) => value);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const levels = ticks(low, high);
  const [start, end] = [Date.parse(points[0][0]), Date.parse(points.at(-1)[0])];
  const x = (iso) => (end > start ? (Date.parse(iso) - start) / (end - start) : 1);
  const y = (value) => (levels.at(-1) - value) / (levels.at(-1) - levels[0]);
  const path = points.map(([at, value]) => `${(x(at) * 100).toFixed(2)},${(y(value) * 100).toFixed(2)}`);

  const reading = el("span", { class: "reading" });
  const dot = el("span", { class: "dot" });
  const mark = ([at, value], pointed) => {
    Object.assign(dot.style, { left: share(x(at)), top: share(y(value)) });
    reading.textContent = pointed ? `${day(at)}: ${format(value)}` : "";
  };
  const plot = el(
    "div",
    {
      class: "plot",
      onpointermove: ({ clientX }) => {
        const box = plot.getBoundingClientRect();
        const away = ([at]) => Math.abs(x(at) - (clientX - box.left) / box.width);
        mark(points.reduce((best, point) => (away(point) < away(best) ? point : best)), true);
      },
      onpointerleave: () => mark(points.at(-1)),
    },
    levels.map((level) => {
      const rule = el("span", { class: "rule" }, el("span", {}, format(level)));
      rule.style.top = share(y(level));
      return rule;
    }),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
      points.length > 1 && svg("polygon", { points: `0,100 ${path.join(" ")} 100,100` }),
      svg("polyline", { points: path.join(" ") }),
    ),
    dot,
  );
  mark(points.at(-1));
  const [from, to] = [day(points[0][0]), day(points.at(-1)[0])];
  const label = `Chart, ${from} to ${to}: low ${format(low)}, high ${format(high)}, last ${format(values.at(-1))}`;
  const chart = el("div", { class: "chart", role: "img", "aria-label": label }, plot,
    el("div", { class: "axis" }, el("span", {}, from), reading, el("span", {}, to)));
  chart.style.paddingLeft = `${Math.max(...levels.map((level) => format(level).length)) + 1.5}ch`;
  return chart;
}

export const took = (ms) => (ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`);

export function waterfall(trace) {
  const total = Math.max(...trace.spans.map((span) => span.start_ms + span.duration_ms)) || 1;
  const rows = trace.spans.map((span) => {
    const failed = span.outcome !== "ok";
    const name = el("th", { scope: "row", title: span.name }, span.name, failed && el("em", {}, ` ${span.outcome}`));
    const bar = el("span", { class: "bar" });
    name.style.paddingLeft = `${Math.min(span.depth, 8) * 0.9}em`;
    Object.assign(bar.style, { marginLeft: share(span.start_ms / total), width: share(span.duration_ms / total) });
    const start = el("span", { class: "unseen" }, `Level ${span.depth + 1}, began at ${took(span.start_ms)}`);
    return el("tr", { class: failed && "failed" }, name, el("td", {}, start, bar), el("td", {}, took(span.duration_ms)));
  });
  return el("table", { class: "waterfall" }, el("caption", {}, `Trace ${trace.id}`), el("tbody", {}, rows));
}
