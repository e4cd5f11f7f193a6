// Sorting and filtering for the table of every series. Without this the table simply shows all rows.
const table = document.getElementById("series");
const controls = document.getElementById("controls");
const severity = JSON.parse(controls.dataset.severity);
const rows = Array.from(table.tBodies[0].rows);
const texts = rows.map((row) => Array.from(row.cells, (c) => c.textContent).join(" ").toLowerCase());
const collator = new Intl.Collator("en", { numeric: true });

function filter() {
  const words = document.getElementById("filter").value.toLowerCase().split(/\s+/);
  rows.forEach((row, index) => {
    row.hidden = !words.every((word) => texts[index].includes(word));
  });
  const shown = rows.filter((row) => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length} series`;
}

function sortKey(cell) {
  const text = cell.textContent;
  if (cell.classList.contains("v")) return severity[text];
  if (!cell.classList.contains("n")) return text || null;
  const number = parseFloat(text.replaceAll(",", ""));
  return Number.isNaN(number) ? null : number;
}

function sort(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = rows.map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
  // Empty cells go last either way.
  keyed.sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
  });
  const body = table.tBodies[0];
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

for (const heading of table.tHead.rows[0].cells) {
  const button = document.createElement("button");
  button.textContent = heading.textContent;
  heading.replaceChildren(button);
  heading.addEventListener("click", () => sort(heading));
}
document.getElementById("filter").addEventListener("input", filter);
controls.hidden = false;
filter();
