// Joins the parts: the login form, the transcript, the input line and the panel.

import { byId, el, linked } from "./dom.js";
import { Link, stored } from "./link.js";
import { drawPanel } from "./panel.js";
import { masked, Prompt } from "./prompt.js";
import { replyView, roomView } from "./replies.js";

const MAX_ENTRIES = 1000;
const THEME = "toolrooms.theme";

const transcript = byId("transcript");
const say = (id, text) => (byId(id).textContent = text);
const note = (text) => append(el("p", { class: "event" }, text));
let readable = [];
let greeted = false;

/** Follow the end only if the reader is there, and stop at the top of an entry taller than the view. */
function append(node, follow = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < 80) {
  const before = transcript.lastChild;
  transcript.append(node);
  if (transcript.childElementCount > MAX_ENTRIES) transcript.firstChild.remove();
  const first = before?.className === "typed" ? before : node;
  if (follow) transcript.scrollTop = first.offsetTop - 12;
}

function markReadable() {
  for (const button of transcript.querySelectorAll("[data-hit]")) {
    button.disabled = readable[button.dataset.hit] !== button.dataset.url;
    button.title = button.disabled ? "Only the last search can be read. Search again." : "";
  }
}

function showGate(message) {
  [byId("gate").hidden, byId("play").hidden, byId("enter").disabled] = [false, true, false];
  transcript.replaceChildren();
  prompt.forget();
  greeted = false;
  say("refusal", message);
  say("progress", "");
  byId(byId("name").value ? "password" : "name").focus();
}

function showPlay(state) {
  const arriving = byId("play").hidden;
  [byId("gate").hidden, byId("play").hidden] = [true, false];
  say("state", state);
  if (arriving) prompt.focus();
}

const link = new Link({
  welcome({ name }) {
    byId("login").reset();
    chooseHow();
    showPlay("");
    say("me", (byId("name").value = name));
    note(greeted ? "Connected again." : `Welcome, ${name}.`);
  },
  panel(panel) {
    drawPanel(panel);
    prompt.know(panel);
    byId("me").dataset.role = panel.role;
    readable = panel.readable;
    markReadable();
    if (!greeted) append(el("div", { class: "reply" }, roomView(panel.room)));
    greeted = true;
  },
  sent: (line) => append(el("p", { class: "typed" }, masked(line).slice(0, 2000)), true),
  reply(reply) {
    say("progress", "");
    // An earlier `more` would now go on from this reply.
    if (reply.next.length) for (const old of transcript.querySelectorAll(".steps button:enabled")) old.disabled = true;
    append(replyView(reply));
    markReadable();
  },
  event({ type, text }) {
    append(el("p", { class: "event", "data-type": type }, linked(text)));
  },
  progress: ({ text }) => say("progress", text),
  note: ({ text }) => note(text),
  ask: (question) => prompt.ask(question, (line) => link.answer(line)),
  withdrawn: () => prompt.stopAsking(),
  bye: ({ text }) => showGate(text),
  lost({ unanswered, retrying }) {
    if (!retrying) return showGate("The server cannot be reached, or refused the connection.");
    prompt.stopAsking();
    say("progress", "");
    showPlay("Reconnecting…");
    if (unanswered) {
      const which = unanswered === 1 ? "That command" : `The last ${unanswered} commands`;
      note(`The connection was lost before the reply came. ${which} may or may not have run.`);
    }
  },
});

/** While the connection is down a line stays in the input, and is not run at some later time. */
function run(line) {
  const taken = link.ready && link.send(line);
  if (!taken) say("progress", link.ready ? "Not sent: too many commands are waiting." : "Not sent: there is no connection.");
  return taken;
}

const prompt = new Prompt(run, () => link.stop());

function chooseHow() {
  const creating = byId("login").elements.how.value === "create";
  byId("repeat").hidden = !creating;
  byId("password").autocomplete = creating ? "new-password" : "current-password";
}

function showPanel(shown) {
  byId("play").classList.toggle("panel-open", shown);
  byId("show-panel").setAttribute("aria-expanded", shown);
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = stored("localStorage", THEME, theme);
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  say("theme", dark ? "Light" : "Dark");
  byId("theme").setAttribute("aria-label", dark ? "Light theme" : "Dark theme");
}

byId("login").addEventListener("change", chooseHow);
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const [how, secret] = [event.target.elements.how.value, byId("password").value];
  if (how === "create" && secret !== byId("again").value) return say("refusal", "The two passwords do not match.");
  say("refusal", "");
  byId("enter").disabled = true;
  link.open({ how, name: byId("name").value, secret });
});
byId("play").addEventListener("click", ({ target }) => {
  const { line, draft } = target.closest("[data-line], [data-draft]")?.dataset ?? {};
  if (!line && !draft) return;
  const covered = byId("play").classList.contains("panel-open");
  showPanel(false);
  if (draft) return prompt.type(draft);
  run(line.trim());
  if (covered) transcript.focus();
});
byId("show-panel").addEventListener("click", () => showPanel(!byId("play").classList.contains("panel-open")));
byId("theme").addEventListener("click", () => setTheme(byId("theme").textContent.toLowerCase()));
byId("leave").addEventListener("click", () => link.leave());
// Typing anywhere goes to the input line. The space bar still presses a button.
addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
  if (key === "Escape" && target !== byId("line")) link.stop();
  if (!byId("play").hidden && /^\S$/.test(key) && !(ctrlKey || metaKey || altKey)) prompt.focus();
});

setTheme(stored("localStorage", THEME));
chooseHow();
if (link.resume()) showPlay("Connecting…");
