// The socket. It sends each line as it is typed, and comes back by itself with the tab's ticket.

import { kept } from "./storage.js";

const LONGEST_WAIT_MS = 15000;
const MAX_WAITING = 200;
const MAX_LINE_CHARS = 8192;
const MAX_CODE_CHARS = 20000;
// The server sends a tick every 2 s, and runs no line that was sent after a tick 10 s old.
const STALLED_MS = 4000;
const GIVE_UP_MS = 11000;
const LOGIN_MS = 30000;
const SLOWEST_CHARS_PER_MS = 20;

// One character over is enough for the server to refuse it by name.
const sendable = (text, limit = MAX_LINE_CHARS) => text.slice(0, limit + 1).replace(/\p{Cs}/gu, "\ufffd");

/** It outlives the tab, and while the tab is open it is tried until the server has heard. */
async function revoke(login, tries = 0) {
  const headers = { "X-Name": login.name, "X-Ticket": login.secret };
  const options = { method: "POST", headers, keepalive: true, referrerPolicy: "same-origin" };
  const signal = AbortSignal.timeout(LONGEST_WAIT_MS);
  const response = await fetch("logout", { ...options, signal }).catch(() => null);
  if (!response?.ok) setTimeout(revoke, Math.min(LONGEST_WAIT_MS, 400 * 2 ** tries), login, tries + 1);
}

/** A command is `{line}`, with `offer` and `link` if it came from a reply's button. */
export class Link {
  #on;
  #socket = null;
  #resume = kept("ticket");
  #unanswered = new Map();
  #lastId = 0;
  #tick = null;
  #ready = false;
  #stalled = false;
  #tries = 0;
  #timers = [];

  /** `on` has a handler for each kind of frame, and for `sent`, `ended`, `stalled` and `lost`. */
  constructor(on) {
    this.#on = on;
    addEventListener("online", () => this.#socket || this.resume());
  }

  get ready() {
    return this.#ready && !this.#stalled;
  }

  /** The id of the oldest command that has had no reply. */
  get running() {
    return this.#unanswered.keys().next().value;
  }

  /** The commands that have had no reply, oldest first. */
  get waiting() {
    return [...this.#unanswered.values()];
  }

  resume() {
    if (this.#resume) this.open(this.#resume);
    return Boolean(this.#resume);
  }

  open(hello) {
    this.#drop();
    const socket = (this.#socket = new WebSocket(new URL("play", location.href).href.replace("http", "ws")));
    socket.onopen = () => socket.send(JSON.stringify(hello));
    socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
    socket.onclose = () => this.#lost();
    this.#after([hello === this.#resume ? GIVE_UP_MS : LOGIN_MS, () => this.#lost()]);
  }

  /** Its id, or null if too many are waiting already. */
  send(command) {
    if (this.#unanswered.size >= MAX_WAITING) return null;
    const id = ++this.#lastId;
    this.#unanswered.set(id, command);
    this.#post({ ...command, line: sendable(command.line), id, tick: this.#tick });
    this.#on.sent(command, id);
    return id;
  }

  /** null declines, which ends the command that asked. */
  answer(text, code = false) {
    this.#post(text === null ? { stop: true } : { answer: sendable(text, code ? MAX_CODE_CHARS : MAX_LINE_CHARS) });
  }

  /** End the running command. False if there is none. */
  stop() {
    if (this.#unanswered.size) this.#post({ stop: true });
    return this.#unanswered.size > 0;
  }

  /** Log out at once, whatever the connection is doing. */
  leave() {
    if (this.#resume) revoke(this.#resume);
    this.#hear({ kind: "bye", text: "" });
  }

  #post(message) {
    if (this.#ready) this.#socket.send(JSON.stringify(message));
  }

  #hear(frame) {
    const patience = (frame.chars ?? 0) / SLOWEST_CHARS_PER_MS;
    this.#after([STALLED_MS + patience, () => this.#stall(true)], [GIVE_UP_MS + patience, () => this.#lost()]);
    this.#stall(false);
    this.#tick = frame.tick ?? this.#tick;
    if (frame.ticket) this.#resume = kept("ticket", { how: "resume", name: frame.name, secret: frame.ticket });
    if (frame.kind === "welcome") [this.#ready, this.#tries] = [true, 0];
    if (frame.kind === "bye") {
      this.#resume = kept("ticket", null);
      this.#drop();
    }
    const command = this.#unanswered.get(frame.id);
    const ended = (frame.ids ?? [frame.id]).filter((id) => this.#unanswered.delete(id));
    this.#on[frame.kind]?.(frame, command);
    for (const id of ended) this.#on.ended(id, frame);
    if (frame.confirm) this.#post({ received: true });
  }

  #stall(stalled) {
    if (stalled !== this.#stalled) this.#on.stalled((this.#stalled = stalled));
  }

  #lost() {
    const unanswered = new Map(this.#unanswered);
    this.#drop();
    this.#on.lost({ unanswered: [...unanswered.values()], retrying: Boolean(this.#resume) });
    for (const id of unanswered.keys()) this.#on.ended(id, {});
    const wait = Math.min(LONGEST_WAIT_MS, 400 * 2 ** this.#tries++);
    this.#after([wait * (0.5 + Math.random() / 2), () => this.resume()]);
  }

  /** These take the place of whatever was to happen. */
  #after(...plans) {
    this.#timers.forEach(clearTimeout);
    this.#timers = plans.map(([ms, action]) => setTimeout(action, ms));
  }

  #drop() {
    this.#after();
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    [this.#socket, this.#ready, this.#stalled] = [null, false, false];
    this.#unanswered.clear();
  }
}
