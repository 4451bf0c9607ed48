// Asks the service, and lists what it says.

import { card, element } from "./cards.js";

const PAGE = 100;
const VERDICTS = ["malicious", "invalid", "benign"];
const $ = (id) => document.getElementById(id);

// A message with its links, or any other result alone.
let entries = [];
let filter = "all";
let limit = PAGE;
let latestScan = 0;

function complain(text) {
  $("problems").append(element("p", "problem", text));
}

/** The service's response, or nothing after telling why. */
async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  try {
    const response = await fetch(path, { ...options, headers: { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) } });
    if (response.ok) return response;
    if (response.status !== 401) {
      complain((await response.json()).error);
    } else {
      $("unlock").hidden = false;
      $("token").focus();
      if (token) complain("That is not the token.");
    }
  } catch {
    complain("The service did not answer. Is it running, and is the file within its limit of 256 MiB?");
  }
}

async function correct(url, label) {
  const body = JSON.stringify({ url, label });
  return Boolean(await call("v1/corrections", { method: "POST", headers: { "Content-Type": "application/json" }, body }));
}

function show() {
  const chosen = entries.filter(({ row }) => filter === "all" || row.verdict === filter);
  const cards = ({ row, links }) => [card(row, false, correct), ...links.slice(0, limit).map((link) => card(link, true, correct))];
  $("results").replaceChildren(...chosen.slice(0, limit).flatMap(cards));
  $("more").hidden = chosen.length <= limit && chosen.every(({ links }) => links.length <= limit);
  const chip = (name) => {
    const count = entries.filter(({ row }) => name === "all" || row.verdict === name).length;
    const button = element("button", "", `${name[0].toUpperCase()}${name.slice(1)} ${count.toLocaleString("en")}`);
    button.ariaPressed = String(name === filter);
    button.onclick = () => {
      [filter, limit] = [name, PAGE];
      show();
    };
    return count > 0 ? [button] : [];
  };
  $("filters").replaceChildren(...["all", ...VERDICTS].flatMap(chip));
}

function gather(results) {
  const worstFirst = (a, b) => VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict) || b.score - a.score;
  const gathered = [];
  for (const row of results) {
    const last = gathered.at(-1);
    const isLink = !row.kind && last?.row.kind === "message" && last.row.line === row.line && last.row.file === row.file;
    if (isLink) last.links.push(row);
    else gathered.push({ row, links: [] });
  }
  gathered.forEach(({ links }) => links.sort(worstFirst));
  return gathered.sort((a, b) => worstFirst(a.row, b.row));
}

function headline({ malicious, benign, invalid, left_out }) {
  const [found, all, hidden] = [malicious, malicious + benign + invalid, left_out].map((count) => count.toLocaleString("en"));
  const verdicts = malicious > 0 ? `${found} of ${all} malicious` : benign + invalid > 0 ? `Nothing malicious among ${all}` : "No links were found";
  return left_out > 0 ? `${verdicts} (${hidden} not listed)` : verdicts;
}

/** Scans each of `inputs`, which have a `name`, a `body` and perhaps a `format`. */
async function scan(inputs) {
  const thisScan = ++latestScan;
  const [results, totals] = [[], { malicious: 0, benign: 0, invalid: 0, left_out: 0 }];
  const traffic = [];
  let answered = 0;
  $("problems").replaceChildren();
  document.body.classList.add("busy");
  for (const { body, ...query } of inputs) {
    const options = new URLSearchParams({ ...query, all: true, explain: true, parts: true });
    const answer = await (await call(`v1/files?${options}`, { method: "POST", body }))?.json();
    if (thisScan !== latestScan) return;
    if (!answer) continue;
    answered += 1;
    answer.results.forEach((row) => results.push(row));
    Object.keys(totals).forEach((name) => (totals[name] += answer.summary[name]));
    traffic.push(answer.summary.traffic);
    answer.summary.warnings?.forEach(complain);
  }
  document.body.classList.remove("busy");
  $("summary").textContent = traffic.length > 0 && traffic.every(Boolean) ? traffic.join("; ") : headline(totals);
  $("overview").hidden = answered === 0;
  [entries, filter, limit] = [gather(results), "all", PAGE];
  show();
}

function scanFiles(files) {
  if (files.length > 0) scan([...files].map((file) => ({ name: file.name, body: file })));
}

async function describeModels() {
  const answer = await (await call("v1/models"))?.json();
  if (!answer) return;
  const [{ kind, id, rule }] = answer.models;
  $("unlock").hidden = true;
  $("model").textContent = `${kind} model ${id.slice(0, 8)}  ·  ${answer.fpr ? `a false-alarm budget of ${+(answer.fpr * 100).toPrecision(3)}%` : rule}`;
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  const body = $("text").value.trim();
  // Whole mail, HTML and lists of one word a line are told apart by the service.
  const isProse = /\S[ \t]+\S/.test(body) && !/^(<[!a-z]+[ >]|From |([\w-]+: .*\n(\s.*\n)*){3})/i.test(body);
  if (body) scan([{ name: "pasted", body, ...(isProse && { format: "text" }) }]);
};
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("ask").requestSubmit();
};
$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  scanFiles($("files").files);
  $("files").value = "";
};
$("more").onclick = () => {
  limit += PAGE;
  show();
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim().replace(/[^!-~]/g, "?"));
  $("problems").replaceChildren();
  describeModels();
};
$("download").onclick = async () => {
  const table = await (await call("v1/corrections"))?.blob();
  if (table) Object.assign(element("a"), { href: URL.createObjectURL(table), download: "corrections.jsonl" }).click();
};

// Left to itself, the browser would open a link that is dropped beside the box.
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (event.dataTransfer.files.length > 0) return scanFiles(event.dataTransfer.files);
  $("text").value = event.dataTransfer.getData("text/plain");
  $("ask").requestSubmit();
};

describeModels();
