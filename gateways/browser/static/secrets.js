// What the page never shows in a typed line, and never keeps.

// In each, the first group is kept and the rest is a secret. Some allow for a slip of the finger.
const IN_COMMANDS = [
  /^(\s*pas+w\w*\s+)\S.*/gis,
  /((?:^\s*con\w*\s+a[uth]{2}\w*|\bconnect\s+auth)\s+\S+\s+)(?!(?:none|bearer)\s*$)\S.*/gis,
  // The connector's name may have been left out, so that the secret stands in its place.
  /((?:^\s*con\w*\s+a[uth]{2}\w*|\bconnect\s+auth)\s+)\S+\s*$/gi,
  /^(\s*con\w*\s+(?:add|login)\s+)\S*[:/=].*/gis,
  /(\b[\w-]*(?:pass(?:word|wd|phrase)|secret|token|api[_-]?key)(?:":\s*|[:=]))(?<![?&#][\w.-]*=)\S.*/gis,
  /^(\s*con\w*\s+add\s+\S+\s+)\S.*/gis,
  /^(\s*con\w*\s+(?:import\s+(?=\{)|login\s+\S+\s+))\S.*/gis,
];
const TOKEN = /(\btr_)[0-9a-f]{32,}/g;
const ANYWHERE = [
  TOKEN,
  /(:\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g,
  /([?&#][\w.-]*(?:token|key|secret|password|auth|sig|signature)=)[^\s&#]+/gi,
  // `state` is a secret only in an address of OAuth.
  /([?&#]state=)(?:(?<=[?&#](?:code|client_id)=\S{0,2000})|(?=\S{0,2000}&(?:code|client_id)=))[^\s&#]+/gi,
];

const hide = (secrets, text) => secrets.reduce((left, secret) => left.replace(secret, "$1••••"), text);

/** A typed line as it may be shown or kept. */
export const masked = (line) => hide([...IN_COMMANDS, ...ANYWHERE], line);

/** Text that others wrote or published, as it may be kept. Its links must go on working. */
export const maskedQuote = (text) => hide([TOKEN], text);

/** Any other text as it may be kept. */
export const maskedText = (text) => hide(ANYWHERE, text);

/** Whether the command will ask for a secret, so that what is typed next is hidden at once. */
export const asksSecret = (line) => /^\s*(pas+w\w*|con\w*\s+auth\w*\s+\S+\s+(bearer|(header|env)\s+\S+))\s*$/i.test(line);
