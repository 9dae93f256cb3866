// The record, and how its values are shown. Its text enters the page only as text nodes and attributes.

const STATE_NAMES = { success: "passed", dead_letter: "dead letter", not_run: "not run" };

const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId("rows").textContent);
const rowsById = new Map(rows.map((row) => [row.id, row]));
let unpacked;

function allDetails() {
  const unpack = () => {
    const text = atob(byId("details").textContent);
    const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  };
  return (unpacked ??= unpack());
}

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const number = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const dollars = (value, unpriced) => {
  if (!value) return unpriced ? "unknown" : "–";
  return (value < 0.005 ? "<$0.01" : `$${number(value, 2)}`) + (unpriced ? " + unknown" : "");
};
const when = (stamp) => stamp.slice(0, 16).replace("T", " ");
const shortId = (id) => id.split("-")[1];
const stateName = (state) => STATE_NAMES[state] ?? state;
const quiet = (...children) => element("span", { class: "quiet" }, ...children);
const badge = (tone, text = stateName(tone)) => element("span", { class: `badge ${tone}` }, text);
const caveats = (row) => (row.caveats ?? []).map((text) => badge("warning", text));
const taskLink = (id, text) => element("a", { href: `#${new URLSearchParams({ task: id })}` }, text);

function duration(seconds) {
  if (seconds < 89.5) return `${number(seconds, seconds < 9.95 ? 1 : 0)} s`;
  return seconds < 5400 ? `${number(seconds / 60, 1)} min` : `${number(seconds / 3600, 1)} h`;
}

function placeOf({ file, line }) {
  return file && line ? `${file}:${line}` : file;
}
