for (const block of document.querySelectorAll(".table")) {
  const body = block.querySelector("tbody");
  const rows = [...body.rows];
  const filter = block.querySelector("input");
  const headers = [...block.querySelectorAll("th")];

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      // A verdict matches only whole, since "over" is also a part of other words.
      const verdict = row.querySelector(".verdict")?.textContent;
      row.hidden = !words.every((w) => (verdict && w === "over" ? verdict === w : text.includes(w)));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    block.querySelector("output").textContent = `${shown} of ${rows.length} rows`;
  }

  function sort(header, column) {
    const numeric = header.classList.contains("n");
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const key = (row) => (numeric ? row.cells[column].dataset.n : row.cells[column].textContent);
    const order = (a, b) => (numeric ? a - b : a.localeCompare(b, "en", { numeric: true }));
    const filled = rows.filter(key).sort((a, b) => order(key(a), key(b)) * (descending ? -1 : 1));
    body.append(...filled, ...rows.filter((row) => !key(row)));
  }

  filter.addEventListener("input", show);
  headers.forEach((header, column) => header.addEventListener("click", () => sort(header, column)));
  show();
}
