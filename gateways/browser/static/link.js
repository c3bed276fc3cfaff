// The socket. It sends each line as it is typed, and comes back by itself with the tab's ticket.

const TICKET = "toolrooms.ticket";
const LONGEST_WAIT_MS = 15000;
const MAX_WAITING = 200;
const MAX_LINE_CHARS = 8192;

/** Storage may be turned off, and then the page only forgets sooner. */
export function stored(area, key, value) {
  try {
    if (value === null) window[area].removeItem(key);
    else if (value !== undefined) window[area].setItem(key, JSON.stringify(value));
    return JSON.parse(window[area].getItem(key));
  } catch {
    return value ?? null;
  }
}

// One character over is enough for the server to refuse it by name.
const sendable = (line) => line.slice(0, MAX_LINE_CHARS + 1).replace(/\p{Cs}/gu, "\ufffd");

/** It outlives the tab, and while the tab is open it is tried until the server has heard. */
async function revoke(login, tries = 0) {
  const headers = { "X-Name": login.name, "X-Ticket": login.secret };
  const options = { method: "POST", headers, keepalive: true, referrerPolicy: "same-origin" };
  const signal = AbortSignal.timeout(LONGEST_WAIT_MS);
  const response = await fetch("logout", { ...options, signal }).catch(() => null);
  if (!response?.ok) setTimeout(revoke, Math.min(LONGEST_WAIT_MS, 400 * 2 ** tries), login, tries + 1);
}

export class Link {
  #on;
  #socket = null;
  #resume = stored("sessionStorage", TICKET);
  #unanswered = 0;
  #ready = false;
  #tries = 0;
  #timer;

  /** `on` has a handler for each kind of frame, and for `sent` and `lost`. */
  constructor(on) {
    this.#on = on;
    addEventListener("online", () => this.#socket || this.resume());
  }

  get ready() {
    return this.#ready;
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
  }

  /** False if too many lines are waiting already. */
  send(line) {
    if (this.#unanswered >= MAX_WAITING) return false;
    this.#unanswered++;
    this.#post({ line: sendable(line) });
    this.#on.sent(line);
    return true;
  }

  /** null declines, which ends the command that asked. */
  answer(line) {
    this.#post(line === null ? { stop: true } : { answer: sendable(line) });
  }

  /** End the running command. False if there is none. */
  stop() {
    if (this.#unanswered) this.#post({ stop: true });
    return this.#unanswered > 0;
  }

  /** Log out at once, whatever the connection is doing. */
  leave() {
    if (this.#resume) revoke(this.#resume);
    this.#hear({ kind: "bye", text: "" });
  }

  #post(message) {
    this.#socket.send(JSON.stringify(message));
  }

  #hear(frame) {
    if (frame.ticket) {
      this.#resume = stored("sessionStorage", TICKET, { how: "resume", name: frame.name, secret: frame.ticket });
    }
    if (frame.kind === "welcome") [this.#ready, this.#tries] = [true, 0];
    if (frame.kind === "reply") this.#unanswered--;
    if (frame.kind === "forgot") this.#unanswered -= frame.lines;
    if (frame.kind === "bye") {
      this.#resume = stored("sessionStorage", TICKET, null);
      this.#drop();
    }
    this.#on[frame.kind]?.(frame);
    if (frame.confirm) this.#post({ received: true });
  }

  #lost() {
    const unanswered = this.#unanswered;
    this.#drop();
    this.#on.lost({ unanswered, retrying: Boolean(this.#resume) });
    const wait = Math.min(LONGEST_WAIT_MS, 400 * 2 ** this.#tries++);
    this.#timer = setTimeout(() => this.resume(), wait * (0.5 + Math.random() / 2));
  }

  #drop() {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
      this.#socket.close();
    }
    [this.#socket, this.#ready, this.#unanswered] = [null, false, 0];
  }
}
