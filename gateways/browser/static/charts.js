// A line over time, and a trace as a waterfall.

import { el, svg } from "./dom.js";

const share = (value) => `${(value * 100).toFixed(3)}%`;

const DAY_MS = 86400000;
const MAX_DOTS = 200;

/** Round values that span low to high, and the decimals that tell them apart. */
function ticks(low, high, percent) {
  const pad = low === high ? (percent ? 1 : Math.abs(low) / 100 || 1) : 0;
  const [from, to] = percent ? [Math.max(0, low - pad), Math.min(100, high + pad)] : [low - pad, high + pad];
  const rough = Math.max((to - from) / 3, Math.abs(to) * 1e-10);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((size) => size * unit >= rough * 0.999);
  const first = Math.floor(from / step + 1e-6);
  const last = Math.max(first + 1, Math.ceil(to / step - 1e-6));
  const decimals = Math.min(20, Math.max(0, -Math.floor(Math.log10(step) + 1e-6)));
  return [Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step), decimals];
}

/** Runs of points with none missing. A long weekend in a series of working days is no gap. */
function unbroken(points) {
  const steps = points.slice(1).map((point, n) => point.time - points[n].time);
  const usual = steps.toSorted((a, b) => a - b)[Math.floor((steps.length - 1) / 2)];
  const everyDay = points.some(({ time }) => new Date(time).getUTCDay() === 0);
  const longest = Math.max(usual * 1.5, usual === DAY_MS && !everyDay ? 4 * DAY_MS : 0);
  const runs = [];
  points.forEach((point, n) => (n && steps[n - 1] <= longest ? runs.at(-1).push(point) : runs.push([point])));
  return runs;
}

function gauge(value) {
  const bar = el("span");
  bar.style.width = share(value);
  return el("div", { class: "gauge" }, bar);
}

/** Labels are HTML, so they keep their size on a phone. */
export function chart({ points: given, percent }) {
  const known = given.filter(([, value]) => value !== null);
  if (known.length < 2) return percent && known.length > 0 && gauge(known[0][1]);
  const points = known.map(([at, value]) => ({ at, time: Date.parse(at), value: percent ? value * 100 : value }));
  const values = points.map((point) => point.value);
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const [levels, decimals] = ticks(low, high, percent);
  const format = (value, digits = { maximumSignificantDigits: 12 }) => value.toLocaleString("en", digits) + (percent ? "%" : "");
  const labels = levels.map((level) => format(level, { minimumFractionDigits: decimals, maximumFractionDigits: decimals }));
  const [first, last] = [points[0], points.at(-1)];
  const x = ({ time }) => (time - first.time) / (last.time - first.time || 1);
  const y = (value) => (levels.at(-1) - value) / (levels.at(-1) - levels[0]);
  const day = ({ at }) => at.slice(0, 16).replace("T", " ");
  const runs = unbroken(points);
  const place = (node, point) => {
    Object.assign(node.style, { left: share(x(point)), top: share(y(point.value)) });
    return node;
  };

  const [reading, dot] = [el("span", { class: "reading" }), place(el("span", { class: "dot" }), last)];
  const point = ({ clientX }) => {
    const box = plot.getBoundingClientRect();
    const away = (one) => Math.abs(x(one) - (clientX - box.left) / box.width);
    const nearest = points.reduce((best, one) => (away(one) < away(best) ? one : best));
    place(dot, nearest);
    reading.textContent = `${day(nearest)}: ${format(nearest.value)}`;
  };
  // A finger leaves as soon as it has tapped, so its reading stays.
  const leave = ({ pointerType }) => pointerType === "mouse" && place(dot, last) && (reading.textContent = "");
  const stroke = (run) => {
    const path = run.map((one) => `${(x(one) * 100).toFixed(2)},${(y(one.value) * 100).toFixed(2)}`).join(" ");
    return [svg("polygon", { points: `${x(run[0]) * 100},100 ${path} ${x(run.at(-1)) * 100},100` }), svg("polyline", { points: path })];
  };
  const plot = el(
    "div",
    { class: "plot", onpointerdown: point, onpointermove: point, onpointerleave: leave },
    levels.map((level, n) => {
      const rule = el("span", { class: "rule" }, el("span", {}, labels[n]));
      rule.style.top = share(y(level));
      return rule;
    }),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, runs.filter((run) => run[1]).map(stroke)),
    runs.filter((run) => !run[1]).slice(-MAX_DOTS).map(([alone]) => place(el("span", { class: "dot alone" }), alone)),
    dot,
  );
  const gaps = runs.length > 1 ? `; gaps: ${runs.length - 1}` : "";
  const label = `Chart, ${day(first)} to ${day(last)}: low ${format(low)}, high ${format(high)}, last ${format(last.value)}${gaps}`;
  const drawn = el("div", { class: "chart", role: "img", "aria-label": label }, plot,
    el("div", { class: "axis" }, el("span", {}, day(first)), reading, el("span", {}, day(last))));
  drawn.style.paddingLeft = `${Math.max(...labels.map((text) => text.length)) + 1.5}ch`;
  return drawn;
}

export const took = (ms) => (ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 10 ? 1 : 0)} ms`);

export function waterfall(trace) {
  const total = Math.max(...trace.spans.map((span) => span.start_ms + span.duration_ms)) || 1;
  const rows = trace.spans.map((span) => {
    const failed = span.outcome !== "ok";
    const name = el("th", { scope: "row" }, span.name, failed && el("b", {}, ` ${span.outcome}`));
    const bar = el("span", { class: "bar" });
    name.style.paddingLeft = `${Math.min(span.depth, 8) * 0.9}em`;
    Object.assign(bar.style, { marginLeft: share(span.start_ms / total), width: share(span.duration_ms / total) });
    const start = el("span", { class: "unseen" }, `Level ${span.depth + 1}, began at ${took(span.start_ms)}`);
    return el("tr", { class: failed && "failed" }, name, el("td", {}, start, bar), el("td", {}, `${span.duration_ms.toFixed(1)} ms`));
  });
  return el("table", { class: "waterfall" }, el("caption", {}, `Trace ${trace.id}`), el("tbody", {}, rows));
}
