// A reply: what is missing from it, its views, what to type next, and its trace.

import { took, waterfall } from "./charts.js";
import { command, draft, el, tag } from "./dom.js";
import { drawViews } from "./views.js";

function cachedTag({ cached, age }) {
  if (age === undefined) return cached && tag("cached");
  const ago = age < 90 ? `${age} s` : age < 5400 ? `${Math.ceil(age / 60)} min` : `${Math.ceil(age / 3600)} h`;
  return tag(`cached ${ago} ago; fresh:true asks again`);
}

function troubles({ trouble, error }) {
  const untold = trouble.filter(({ message, handled }) => !handled && !error?.message.includes(message));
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

/** A last word in capitals, as in `trace ID`, is a blank to fill in. */
function stepButton(step, offer) {
  if (/ [A-Z]+$/.test(step)) return draft(step.replace(/[A-Z]+$/, ""), step);
  return command(step, step, { "data-offer": /^(more|read \d+)$/.test(step) && offer });
}

export function replyView(reply) {
  const { error } = reply;
  const failure = error && el("p", { class: "failure" }, el("b", {}, error.code.replaceAll("_", " ")), " ", error.message);
  // Trouble comes first, since the end of a long reply is out of sight.
  const entry = el("div", { class: "reply" }, failure, troubles(reply), drawViews(reply.views, reply));
  const readable = entry.querySelector("button.read");
  const steps = reply.next.filter((step) => !(readable && /^read \d+$/.test(step))).map((step) => stepButton(step, reply.offer));
  if (steps.length) entry.append(el("div", { class: "chips steps" }, el("span", { class: "dim" }, "Next"), steps));
  entry.append(el("div", { class: "meta" }, cachedTag(reply), reply.trace && traceButton(reply.trace, entry)));
  return entry;
}
