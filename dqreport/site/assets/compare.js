// Lists what differs between two runs of a dataset: changes of status first, then changes of figures.
(() => {
  const { names, titles, runs, labels } = JSON.parse(document.getElementById("dqs-runs").textContent);
  const table = document.querySelector(".dqs-compare");
  const pickers = [...table.querySelectorAll("select")];

  function fill(cell, [status, text] = [null, "not in this run"]) {
    if (status) {
      const pill = cell.appendChild(document.createElement("span"));
      Object.assign(pill, { className: "dqs-pill", textContent: labels[status] }).dataset.status = status;
    }
    cell.append(text);
  }

  function draw() {
    const [before, after] = pickers.map((picker) => new Map(Object.entries(runs[picker.value])));
    const keys = [...new Set([...after.keys(), ...before.keys()])];
    const changed = keys.filter((key) => String(before.get(key)) !== String(after.get(key)));
    const sameStatus = (key) => before.get(key)?.[0] === after.get(key)?.[0];
    const isCheck = (key) => Object.hasOwn(names, key);
    table.tBodies[0].replaceChildren();
    for (const key of changed.sort((a, b) => sameStatus(a) - sameStatus(b) || isCheck(a) - isCheck(b))) {
      const row = table.tBodies[0].insertRow();
      const name = row.insertCell().appendChild(document.createElement(sameStatus(key) ? "span" : "b"));
      name.textContent = isCheck(key) ? names[key] : key;
      for (const run of [before, after]) fill(row.insertCell(), run.get(key));
    }
    const [checks, moved] = [keys, changed].map((some) => some.filter(isCheck));
    const flipped = moved.filter((key) => !sameStatus(key)).length;
    document.getElementById("dqs-unchanged").textContent =
      `Checks: ${flipped} changed status, ${moved.length - flipped} changed only in figures, ` +
      `${checks.length - moved.length} unchanged.`;
  }

  pickers.forEach((picker, side) => {
    picker.append(...titles.map((title, n) => new Option(title, n)).reverse());
    picker.value = titles.length - 2 + side;
    picker.addEventListener("change", draw);
  });
  draw();
})();
