// One result as a card. Results are attackers' text: they only ever become text nodes.

const LONGEST_SHOWN = 600;
const MOST_REASONS = 4;
const ALERTS = {
  scan: "Scan", flood: "Flood", brute_force: "Password guessing", beacon: "Beacon", dns_tunnel: "DNS tunnel", url: "Request",
  payload: "Payload",
};

/** `text` with the characters that cannot be seen, or that turn text around, written out. */
function visible(text) {
  const cut = text.length > LONGEST_SHOWN ? `${text.slice(0, LONGEST_SHOWN)}…` : text;
  return cut.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  made.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
const pull = (contribution) => (contribution > 0 ? "against" : "for");

function address(row) {
  if (!row.parts?.length) return row.url && element("p", "url", row.url);
  const parts = row.parts.map(({ part, text, contribution }) => {
    const weight = Math.abs(contribution);
    const look = weight < 0.3 ? "" : `${pull(contribution)} ${weight < 1.5 ? "" : "strong"}`;
    return Object.assign(element("span", `part ${part} ${look}`, text), { title: `${part} ${signed(contribution)}` });
  });
  return element("p", "url", ...parts);
}

function reasons(row) {
  // The last is the model's baseline.
  const evidence = (row.reasons ?? []).slice(0, row.raw_score === undefined ? undefined : -1);
  const supports = ({ contribution }) =>
    contribution === 0 || (row.verdict === "malicious" ? contribution >= 0.3 : Math.abs(contribution) >= 1);
  const item = ({ text, contribution }) => {
    if (contribution === 0) return element("li", "plain", text);
    const bar = element("i");
    bar.style.width = `${Math.min(100, 8 + Math.abs(contribution) * 16)}%`;
    return element("li", pull(contribution), bar, element("b", "", signed(contribution)), element("span", "", text));
  };
  const items = evidence.filter(supports).slice(0, MOST_REASONS).map(item);
  return items.length > 0 && element("ul", "reasons", ...items);
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const fact = (...texts) => texts.some(Boolean) && element("p", "fact", texts.filter(Boolean).join("  ·  "));
const warning = (text) => text && element("p", "fact warning", text);
const moment = (time) => time && `${(typeof time === "number" ? new Date(time * 1000).toISOString() : time).slice(0, 19).replace("T", " ")} UTC`;
const place = (row) => row.file && row.line && row.file !== "pasted" && `${row.file}, line ${row.line}`;

function messageContent(row) {
  return [
    element("p", "title", row.subject ?? "No subject"),
    fact(row.sender && `from ${row.sender}`, row.user && `to ${row.user}`, moment(row.time), count(row.links, "link")),
    fact(row.message_id && `<${row.message_id}>`, place(row)),
    warning(row.error),
    warning(row.unread && `Not opened: ${row.unread.join(", ")}`),
  ];
}

function alertContent(row) {
  return [
    element("p", "title", `${ALERTS[row.kind] ?? row.kind} from ${row.src} to ${row.dst}`),
    address(row),
    fact(moment(row.start), count(row.flows, "flow")),
    reasons(row),
  ];
}

function recordContent(row, isInMessage) {
  // The parts are the URL as a browser reads it, which need not be how it was written.
  const isRewritten = row.parts?.length > 0 && !row.url.toLowerCase().replace(/^\w+:\/\//, "").startsWith(row.judged ?? row.host);
  return [
    address(row) ?? element("p", "title", place(row), row.class && `: ${row.class}`),
    isRewritten && fact(`${row.judged ? "Unwrapped from" : "Written as"} ${row.url}`),
    row.url && !isInMessage && fact(moment(row.time), row.user, row.client, place(row)),
    warning(row.error),
    warning(row.unresolved && "This link hides its target, so only the link itself was judged."),
    warning(row.shown && row.verdict !== "malicious" && `Its text shows ${row.shown}.`),
    reasons(row),
  ];
}

/** A second press takes a slip back, by storing the verdict itself as the label. */
function correctionButton(row, correct) {
  const opposite = row.verdict === "malicious" ? "benign" : "malicious";
  const button = Object.assign(element("button", "correct"), { type: "button" });
  const show = () => {
    button.ariaPressed = String(row.label === opposite);
    button.textContent = row.label === opposite ? `✓ Marked ${opposite}` : "Mark wrong";
    button.title = row.label === opposite ? "Take this back" : `Store this link as ${opposite}, for the next training`;
  };
  button.onclick = async () => {
    const label = row.label === opposite ? row.verdict : opposite;
    button.disabled = true;
    if (await correct(row.url, label)) row.label = label;
    button.disabled = false;
    show();
  };
  show();
  return button;
}

export function card(row, isInMessage, correct) {
  const isMessage = row.kind === "message";
  const content = isMessage ? messageContent(row) : row.src ? alertContent(row) : recordContent(row, isInMessage);
  const state = row.verdict === "benign" && row.unresolved ? "unresolved" : row.verdict;
  const verdict = element(
    "div",
    "verdict",
    element("b", "", state),
    row.score != null && element("small", "", row.list ? `${row.list} list` : `score ${Math.min(row.score, 0.9999).toFixed(4)}`),
    row.severity && element("small", "", `${row.severity} severity`),
  );
  const button = row.url && !isMessage && row.verdict !== "invalid" && correctionButton(row, correct);
  return element("li", `card ${state} ${isInMessage ? "inner" : ""}`, verdict, element("div", "content", ...content), button);
}
