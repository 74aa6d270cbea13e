"use strict";
const BATCH = 20;
const panel = document.getElementById("cell");
let store, opener;

// Parsed on the first choice, so that a large page opens at once.
function load() {
  if (store) return store;
  store = JSON.parse(document.getElementById("cells").textContent);
  store.cells = store.rows.map(([row, item, length, depth, score, usesDepth, hasRecipe, ...rest]) => {
    const needles = rest.pop();
    const [subset, task, variant, status, reason, question, expected, why, diff, reply, judge, facts, details] =
      rest.map((number) => store.texts[number]);
    return { row, item, length, depth, score, usesDepth, hasRecipe, needles,
      subset, task, variant, status, reason, question, expected, why, diff, reply, judge, facts, details };
  });
  return store;
}

// Strings become text nodes, never markup.
function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

// A page that is opened from the disk knows where its files are, so its commands then work from any folder.
function argument(typed, fromPage) {
  if (location.protocol !== "file:") return typed;
  const address = new URL(fromPage.split("/").map(encodeURIComponent).join("/"), location.href);
  const path = (/^[A-Za-z]:/.test(fromPage) ? fromPage : decodeURIComponent(address.pathname)).replace(/^\/(?=[A-Za-z]:)/, "");
  if (!/[^\w@%+=:,./-]/.test(path)) return path;
  return /^[A-Za-z]:/.test(path) ? `"${path}"` : `'${path.replaceAll("'", `'"'"'`)}'`;
}

function copyButton(line) {
  const copy = element("button", "Copy");
  copy.onclick = async () => {
    getSelection().selectAllChildren(line);
    try {
      await navigator.clipboard.writeText(line.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: press Ctrl+C";
    }
  };
  return copy;
}

function differences(diff) {
  const tags = { "+": "ins", "-": "del" };
  return element("pre", ...diff.split("\n").map((line) => element(tags[line[0]] ?? "span", `${line}\n`)));
}

function describe(cell) {
  const place = [cell.task, cell.variant, cell.length && `${cell.length.toLocaleString("en")} tokens`,
    cell.length && cell.usesDepth && `depth ${cell.depth}%`].filter(Boolean).join(", ");
  const list = element("dl");
  const add = (name, ...content) => content[0] && list.append(element("dt", name), element("dd", ...content));
  add("Cause", cell.reason);
  add("Question", cell.question);
  add("Missing (-) and added (+)", cell.diff && differences(cell.diff));
  add("Expected", cell.diff ? "" : cell.expected);
  add("Reply", cell.reply || (cell.score === null ? "" : element("i", "empty")));
  add("What is wrong", cell.why);
  add("Judge", cell.judge);
  const isMarked = cell.needles.some((needle) => needle[4] !== null);
  cell.needles.forEach(([before, text, after, depth, found], index) => {
    const facts = [`Needle ${index + 1}`, depth !== null && `at ${+depth.toFixed(1)}%`,
      found === null ? isMarked && "not asked for" : found ? "found" : "missed"];
    add(facts.filter(Boolean).join(", "), element("span", store.texts[before], element("mark", store.texts[text]),
      store.texts[after]));
  });
  add("Cell", cell.facts);
  add("Details", cell.details);
  const line = element("code", `evalscope-niah reconstruct ${argument(...store.file)} --row ${cell.row}`);
  if (cell.hasRecipe || cell.score !== null) add("Rebuild the prompt", line, " ", copyButton(line));
  const outcome = cell.score === null ? cell.status : `score ${+cell.score.toFixed(3)}`;
  return element("article", element("h3", `${place}: ${outcome}`), list);
}

function close() {
  if (panel.hidden) return;
  panel.hidden = true;
  opener.focus();
}

function show(anchor, from, belongs) {
  opener = from;
  const cells = load().cells.filter(belongs).sort((a, b) => Boolean(a.variant) - Boolean(b.variant));
  const more = element("button");
  more.onclick = () => {
    more.before(...cells.splice(0, BATCH).map(describe));
    more.textContent = `Show more of the other ${cells.length} cells`;
    more.hidden = !cells.length;
  };
  const closer = element("button", "Close (Esc)");
  closer.className = "close";
  closer.onclick = close;
  panel.replaceChildren(closer, more);
  if (store.all > store.cells.length) {
    more.before(element("p", `The page holds the ${store.cells.length} lowest-scoring cells; the cells file has all.`));
  } else if (!cells.length) {
    more.before(element("h3", "The run has no cell here."));
  }
  more.onclick();
  panel.hidden = false;
  if (anchor.nextElementSibling !== panel) anchor.after(panel);
  panel.scrollTop = 0;
  for (const mark of panel.querySelectorAll("mark")) mark.closest("dd").scrollTop = mark.offsetTop - 48;
  for (const each of [from, panel, from]) each.scrollIntoView({ block: "nearest", inline: "nearest" });
  from.focus({ preventScroll: true });
}

function choose(square) {
  const table = square.closest("table");
  const { subset, task, usesDepth } = table.dataset;
  const length = +table.tFoot.rows[0].cells[square.cellIndex].dataset.length;
  const depth = +square.parentElement.dataset.depth;
  const strip = square.parentElement.dataset.task;
  document.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  table.querySelector("[tabindex]").removeAttribute("tabindex");
  square.setAttribute("aria-selected", "true");
  square.tabIndex = 0;
  show(table.closest("figure"), square, (cell) => cell.subset === subset && cell.length === length && (strip
    ? cell.task === strip
    : cell.depth === depth && (task ? cell.task === task : cell.usesDepth === (usesDepth === "1"))));
}

const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Enter: [0, 0], " ": [0, 0] };
for (const table of document.querySelectorAll(".heatmap")) {
  table.querySelector("td").tabIndex = 0;
  table.addEventListener("click", (event) => {
    if (event.target.matches("td")) choose(event.target);
  });
  table.addEventListener("keydown", (event) => {
    const move = MOVES[event.key];
    if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const row = table.tBodies[0].rows[event.target.parentElement.sectionRowIndex + move[1]];
    const square = row?.cells[event.target.cellIndex + move[0]];
    if (square?.matches("td")) choose(square);
  });
}
for (const button of document.querySelectorAll("[data-controls]")) {
  button.onclick = () =>
    show(button.parentElement, button, (cell) => cell.subset === button.dataset.controls && !cell.length);
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape") close();
});

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...table.tBodies[0].rows].map((row) => [row, row.cells[heading.cellIndex]]);
  rows.sort(([, a], [, b]) =>
    sign * (a.dataset.key ? a.dataset.key - b.dataset.key : a.textContent.localeCompare(b.textContent)));
  table.tBodies[0].append(...rows.map(([row]) => row));
}

for (const figure of document.querySelectorAll(".records")) {
  const { subset, task } = figure.dataset;
  figure.addEventListener("click", (event) => {
    const heading = event.target.closest("thead th");
    const row = event.target.closest("tbody tr");
    if (heading) sortBy(heading);
    if (!row) return;
    const items = new Set(row.dataset.items.split(" ").map(Number));
    show(figure, row.querySelector("button"), (cell) => cell.subset === subset && cell.task === task && items.has(cell.item));
  });
}

function unfold(hash) {
  let details = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (; details; details = details.parentElement.closest("details")) details.open = true;
}
for (const link of document.querySelectorAll("a")) link.onclick = () => unfold(link.hash);
unfold(location.hash);

for (const path of document.querySelectorAll("[data-path]")) path.textContent = argument(path.textContent, path.dataset.path);
for (const line of document.querySelectorAll(".command")) line.after(" ", copyButton(line));

const PAPER = 680;
let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open], [id^=flips])")];
  for (const details of closed) details.open = true;
  for (const table of document.querySelectorAll(".figures")) {
    table.style.width = `${PAPER}px`;
    table.style.setProperty("--fit", Math.min(1, PAPER / table.offsetWidth));
    table.style.width = "";
  }
});
addEventListener("afterprint", () => {
  for (const details of closed) details.open = false;
});
