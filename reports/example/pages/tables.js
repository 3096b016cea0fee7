/* Part of pytest-humanbench's site: sorting and filtering tables. The address holds the view, so it can be linked to. */
"use strict";

const FEWEST_TO_FILTER = 10;
const FEWEST_RANKED_TO_FILTER = 4;
const LEADING_NUMBER = /^[✓✗?∅ ]*([-+]?\d[\d,]*(?:\.\d+)?)(?![\d-])/;
const byText = new Intl.Collator("en", { numeric: true }).compare;

/** An element. Its children are nodes or text, and never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function recall(key) {
  return new URLSearchParams(location.search).get(key) ?? "";
}

function remember(key, value) {
  const address = new URL(location.href);
  value ? address.searchParams.set(key, value) : address.searchParams.delete(key);
  history.replaceState(null, "", address);
}

/** Numbers go before text in either direction, so that a missing figure never leads. */
function sorted(rows, column, direction) {
  const keyed = rows.map((row) => {
    const text = row.cells[column].firstChild?.textContent ?? "";
    const number = column ? LEADING_NUMBER.exec(text) : null;
    return { row, text, number: number && Number(number[1].replaceAll(",", "")) };
  });
  keyed.sort((a, b) => {
    if ((a.number === null) !== (b.number === null)) return a.number === null ? 1 : -1;
    return direction * (a.number === null ? byText(a.text, b.text) : a.number - b.number);
  });
  return keyed.map((each) => each.row);
}

/** A column sorts downwards, then upwards, then not at all. Its key is its place from 1, negative for downwards. */
function addSorting(table, rows, key) {
  const headers = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const totals = [...body.querySelectorAll("tr.total")];
  const show = (order) => {
    const column = Math.abs(order) - 1;
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[column]?.setAttribute("aria-sort", order > 0 ? "ascending" : "descending");
    body.append(...(headers[column] ? sorted(rows, column, Math.sign(order)) : rows), ...totals);
  };
  headers.forEach((header, column) => {
    if (!header.textContent) return;
    const button = element("button", { type: "button" });
    if (header.querySelector("a")) {
      button.setAttribute("aria-label", `Sort by ${header.firstChild.textContent}`);
      header.firstChild.after(button);
    } else {
      button.append(...header.childNodes);
      header.append(button);
    }
    button.onclick = () => {
      const first = column ? -(column + 1) : 1;
      const now = Number(recall(key));
      const next = now === first ? -first : now === -first ? 0 : first;
      remember(key, next);
      show(next);
    };
  });
  if (recall(key)) show(Number(recall(key)));
}

/** A row stays if it holds every word. */
function addFilter(table, rows, key) {
  const input = element("input", { type: "search", placeholder: "Filter", value: recall(key) });
  input.setAttribute("aria-label", "Filter the table below");
  const count = element("output");
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const show = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    rows.forEach((row, place) => (row.hidden = !words.every((word) => texts[place].includes(word))));
    count.value = input.value ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : "";
  };
  input.oninput = () => {
    remember(key, input.value);
    show();
  };
  table.parentElement.before(element("div", { className: "controls" }, input, count));
  show();
}

/** People's row and the totals keep their places. */
function enliven(table, name) {
  const rows = [...table.tBodies[0].rows].filter((row) => !row.matches(".people, .total"));
  if (rows.length > 1) addSorting(table, rows, `${name}.sort`);
  const fewest = name.startsWith("ranking") ? FEWEST_RANKED_TO_FILTER : FEWEST_TO_FILTER;
  if (rows.length >= fewest || recall(`${name}.filter`)) addFilter(table, rows, `${name}.filter`);
}

const namesTaken = new Map();
for (const table of document.querySelectorAll("table[data-name]")) {
  const { name } = table.dataset;
  const twins = namesTaken.get(name) ?? 0;
  namesTaken.set(name, twins + 1);
  enliven(table, twins ? `${name}-${twins + 1}` : name);
}

/** A table that is wider than the page can be scrolled with the keyboard, and has a shadow that says so. */
function markScrolling() {
  for (const box of document.querySelectorAll(".scroll")) {
    box.scrollWidth > box.clientWidth ? (box.tabIndex = 0) : box.removeAttribute("tabindex");
  }
}

markScrolling();
addEventListener("resize", markScrolling);
addEventListener("toggle", markScrolling, true);
