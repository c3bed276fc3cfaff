// Joins the parts: the login form, the transcript, the input line and the panel.

import { byId, el } from "./dom.js";
import { Link } from "./link.js";
import { drawPanel } from "./panel.js";
import { Prompt } from "./prompt.js";
import { asksCode, Questions } from "./questions.js";
import { masked } from "./secrets.js";
import { stored } from "./storage.js";
import { Transcript } from "./transcript.js";

const THEME = "toolrooms.theme";
const FOR_YOU = ["tell", "approval", "announce"];

const say = (id, text) => (byId(id).textContent = text);
const note = (text) => transcript.add({ kind: "event", text, passing: true });
const hold = (text, yes, commands) => transcript.add({ kind: "held", text, yes, commands });
const isCommand = (frame) => frame.kind === "reply" && frame.error?.code !== "unknown_command";
const panelIsOpen = () => byId("play").classList.contains("panel-open");
let greeted = false;

function showLogin(message) {
  [byId("entrance").hidden, byId("play").hidden, byId("enter").disabled] = [false, true, false];
  for (const part of [transcript, prompt, questions]) part.forget();
  showPanel(false);
  greeted = false;
  say("refusal", message);
  say("progress", "");
  byId(byId("name").value ? "password" : "name").focus();
}

function showPlay(state) {
  const arriving = byId("play").hidden;
  [byId("entrance").hidden, byId("play").hidden] = [true, false];
  say("state", state);
  if (arriving) prompt.focus();
}

const link = new Link({
  welcome({ name, sight }) {
    byId("login").reset();
    chooseHow();
    showPlay("");
    say("progress", "");
    say("me", (byId("name").value = name));
    note(greeted ? "Connected again." : `Welcome, ${name}.`);
    if (!greeted) transcript.add({ ...sight, passing: true });
    greeted = true;
  },
  panel(panel) {
    drawPanel(panel);
    prompt.know(panel);
    byId("me").dataset.role = panel.role;
  },
  sent({ line }, id) {
    transcript.add({ kind: "typed", text: masked(line).slice(0, 2000), id });
    questions.sent(line, id);
  },
  reply({ data, text, ...reply }, command) {
    say("progress", "");
    transcript.add({ ...reply, passing: !isCommand(reply) });
    if (command && !command.offer && isCommand(reply)) prompt.remember(command.line);
  },
  ended(id, frame) {
    transcript.settle(id, isCommand(frame));
    questions.ended(id, frame.ok);
  },
  late: (frame, command) => hold("Not run, because the connection held it up:", "Run", [command]),
  event({ type, text, data }) {
    transcript.add({ kind: "event", type, text, approval: type === "approval" && data.number });
    if (panelIsOpen() && FOR_YOU.includes(type)) showOverPanel(text);
  },
  progress: ({ text }) => say("progress", text),
  note: ({ text }) => note(text),
  ask: (question) => questions.ask(question),
  withdrawn: () => questions.withdrawn(),
  bye: ({ text }) => showLogin(text),
  stalled: (stalled) => say("state", stalled ? "Connection stalled…" : ""),
  lost({ unanswered, retrying }) {
    if (!retrying) return showLogin("The server cannot be reached, or refused the connection.");
    say("progress", "");
    showPlay("Reconnecting…");
    const which = unanswered.length === 1 ? "This" : "These";
    if (unanswered.length) hold(`The connection was lost before the reply. ${which} may or may not have run:`, "Run again", unanswered);
  },
});

function send(command) {
  const sent = link.ready && link.send(command);
  if (!sent) say("progress", link.ready ? "Too many commands are waiting." : "There is no connection.");
  return sent;
}

/** A command that cannot be sent now is shown, and runs later only if it is asked for again. */
function run(command) {
  if (!send(command)) hold("Not sent:", "Run", [command]);
}

/** Several lines are a script if they follow `build code`, and otherwise commands to be confirmed. */
function paste(before, text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const opener = asksCode(before) ? before.replace(/\s--\s*$/, "") : !before && asksCode(lines[0]) && lines.shift();
  if (opener) send({ line: opener });
  else lines[0] = before + lines[0];
  const left = lines.filter((line) => !questions.take(line));
  if (left.length && before && !opener) return false;
  const commands = [...(opener && left.length ? [opener] : []), ...left].filter((line) => line.trim()).map((line) => ({ line }));
  if (commands.length) hold("Pasted lines. Run each as a command?", "Run", commands);
  return true;
}

const transcript = new Transcript({ run: send, waiting: () => link.waiting, isKnown: (line) => prompt.isKnown(line) });
const prompt = new Prompt({
  line: (line) => questions.take(line) || (line.trim() && run({ line })),
  paste,
  stop: () => link.stop(),
});
const questions = new Questions(link, prompt, transcript);

function chooseHow() {
  const creating = byId("login").elements.how.value === "create";
  byId("repeat").hidden = !creating;
  byId("password").autocomplete = creating ? "new-password" : "current-password";
}

function showPanel(shown) {
  byId("play").classList.toggle("panel-open", shown);
  byId("show-panel").setAttribute("aria-expanded", shown);
  byId("told").replaceChildren();
}

/** On a narrow screen the open panel hides the transcript. */
function showOverPanel(text) {
  const open = () => {
    showPanel(false);
    transcript.showUnseen();
    byId("transcript").focus();
  };
  byId("told").append(el("button", { type: "button", onclick: open }, text));
  if (byId("told").children.length > 3) byId("told").firstChild.remove();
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
  link.open({ how, name: byId("name").value, secret, invitation: byId("invitation").value });
});
byId("play").addEventListener("click", ({ target }) => {
  const { line, draft, offer, link: place } = target.closest("[data-line], [data-draft]")?.dataset ?? {};
  if (!line && !draft) return;
  const covered = panelIsOpen();
  showPanel(false);
  if (draft) return prompt.type(draft);
  run({ line: line.trim(), offer, link: place && Number(place) });
  if (covered) byId("transcript").focus();
});
byId("show-panel").addEventListener("click", () => showPanel(!panelIsOpen()));
byId("theme").addEventListener("click", () => setTheme(byId("theme").textContent.toLowerCase()));
byId("leave").addEventListener("click", () => link.leave());
// Typing anywhere goes to the input line. The space bar still presses a button.
addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (byId("play").hidden || ctrlKey || metaKey || altKey) return;
  if (key === "Escape" && panelIsOpen()) {
    showPanel(false);
    byId("show-panel").focus();
  } else if (key === "Escape" && target !== byId("line")) link.stop();
  else if (/^Page(Up|Down)$/.test(key) && !byId("panel").contains(target)) {
    event.preventDefault();
    transcript.turnPage(key === "PageUp" ? -1 : 1);
  } else if (/^\S$/.test(key)) prompt.focus();
});

setTheme(stored("localStorage", THEME));
chooseHow();
if (link.resume()) {
  showPlay("Connecting…");
  transcript.restore();
}
