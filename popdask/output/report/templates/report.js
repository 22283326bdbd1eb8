"use strict";

function download(blob, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

function svgFile(figure) {
  const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  return new Blob([text], { type: "image/svg+xml" });
}

const makers = {
  SVG: svgFile,
  CSV(figure) {
    const packed = Uint8Array.from(atob(figure.dataset.csv), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
  },
  async PNG(figure) {
    const image = new Image();
    image.src = URL.createObjectURL(svgFile(figure));
    await image.decode();
    const scale = 300 / 96;
    const canvas = Object.assign(document.createElement("canvas"), { width: image.width * scale, height: image.height * scale });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    const png = await new Promise((resolve) => canvas.toBlob(resolve));
    // A canvas records no resolution. This is the pHYs chunk for 300 dpi, which follows the header.
    const dpi = Uint8Array.of(0, 0, 0, 9, 112, 72, 89, 115, 0, 0, 46, 35, 0, 0, 46, 35, 1, 120, 165, 63, 118);
    return new Blob([png.slice(0, 33), dpi, png.slice(33)], { type: "image/png" });
  },
};

// The browser's own "Save as PDF" keeps a figure as vectors, on a page of the figure's size.
function printAlone(figure, name) {
  const title = document.title;
  document.title = name;
  const svg = figure.querySelector("svg").cloneNode(true);
  const page = document.createElement("style");
  page.textContent = `@page { size: ${svg.getAttribute("width")} ${svg.getAttribute("height")}; margin: 0 }`;
  document.body.prepend(svg, page);
  document.body.classList.add("printing");
  addEventListener("afterprint", () => {
    document.body.classList.remove("printing");
    document.title = title;
    svg.remove();
    page.remove();
  }, { once: true });
  print();
}

document.querySelectorAll("figure").forEach((figure, place) => {
  for (const button of figure.querySelectorAll("button")) {
    const kind = button.textContent;
    const what = figure.dataset.name || `${figure.closest("section, header").id} ${place + 1}`;
    const stem = `${document.body.dataset.name} ${what}`.trim().replace(/[^\p{L}\p{N}]+/gu, "-");
    const name = `${stem}.${kind.toLowerCase()}`;
    button.onclick = async () => (kind === "PDF" ? printAlone(figure, stem) : download(await makers[kind](figure), name));
  }
});

const collator = new Intl.Collator(undefined, { numeric: true });
for (const heading of document.querySelectorAll("th")) {
  heading.onkeydown = (event) => {
    if (event.key === "Enter") heading.click();
  };
  heading.onclick = () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const compare = heading.classList.contains("n")
      ? (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b))
      : (a, b) => sign * collator.compare(text(a), text(b));
    body.append(...[...body.rows].sort(compare));
  };
}

async function cellsOf(figure) {
  const rows = [[]];
  const text = await (await makers.CSV(figure)).text();
  for (const [, cell, end] of text.matchAll(/("(?:[^"]|"")*"|[^,\n]*)(,|\n)/g)) {
    rows.at(-1).push(cell.replace(/^"|"$/g, "").replaceAll('""', '"').replace(/^'(?=[=+@-])/, ""));
    if (end === "\n") rows.push([]);
  }
  return rows.slice(0, -1);
}

const tip = document.querySelector("#tip");
for (const figure of document.querySelectorAll('figure[data-rows]:not([data-rows=""])')) {
  const sizes = figure.dataset.rows.split(" ").map(Number);
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  let cells;
  figure.onpointerleave = () => (tip.hidden = true);
  figure.onpointermove = async ({ clientX, clientY }) => {
    const [headings, ...rows] = await (cells ??= cellsOf(figure));
    const box = figure.querySelector('[id="bars"]').getBoundingClientRect();
    const values = rows[Math.floor(((clientX - box.left) / box.width) * rows.length)];
    const row = Math.floor(((clientY - box.top) / box.height) * sizes.length);
    if ((tip.hidden = !values || !sizes[row])) return;
    const first = headings.length - sum(sizes.slice(row));
    const shares = values.slice(first, first + sizes[row]).map((value, n) => [headings[first + n], +value]);
    const lines = shares.filter(([, value]) => value >= 0.005).map(([name, value]) => `${name.replace(/^.*?: /, "").replace("_", " ")}: ${value.toFixed(2)}`);
    tip.textContent = [values.slice(0, headings.length - sum(sizes)).join(", "), ...lines].join("\n");
    tip.style.left = `${Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${clientY + 14}px`;
  };
}

const byId = [...document.querySelectorAll("table")].filter((table) => table.rows[0].cells[0].textContent === "ID");
document.querySelector("nav input")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  const found = (wanted ? byId : []).flatMap((table) => {
    const rows = [...table.tBodies[0].rows].filter((row) => row.cells[0].textContent.toLowerCase().includes(wanted));
    const copy = document.createElement("table");
    copy.createCaption().textContent = table.closest("figure").querySelector("figcaption span").textContent;
    copy.append(table.tHead.cloneNode(true));
    copy.createTBody().append(...rows.slice(0, 8).map((row) => row.cloneNode(true)));
    return rows.length ? [copy] : [];
  });
  const none = wanted ? ["No table on this page shows that name."] : [];
  document.querySelector("#found").replaceChildren(...(found.length ? found : none));
});

for (const menu of document.querySelectorAll("select")) {
  menu.onchange = () => {
    menu.closest(".menu").querySelectorAll(":scope > div").forEach((one, place) => (one.hidden = place !== menu.selectedIndex));
  };
}

for (const button of document.querySelectorAll(".copy")) {
  button.onclick = async () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  };
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((fold) => (fold.open = true));
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});

const inView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    document.querySelector(`nav a[href="#${target.id}"]`).classList.toggle("here", isIntersecting);
  }
}, { rootMargin: "-20% 0px -79% 0px" });
document.querySelectorAll("header, section").forEach((part) => inView.observe(part));
