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
    return new Promise((resolve) => canvas.toBlob(resolve));
  },
};

// The browser's own "Save as PDF" keeps a figure as vectors, on a page of the figure's size.
function printAlone(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  const page = document.createElement("style");
  page.textContent = `@page { size: ${svg.getAttribute("width")} ${svg.getAttribute("height")}; margin: 0 }`;
  document.body.prepend(svg, page);
  document.body.classList.add("printing");
  addEventListener("afterprint", () => {
    document.body.classList.remove("printing");
    svg.remove();
    page.remove();
  }, { once: true });
  print();
}

document.querySelectorAll("figure").forEach((figure, place) => {
  for (const button of figure.querySelectorAll("button")) {
    const kind = button.textContent;
    const name = `${figure.closest("section, header").id}-${place + 1}.${kind.toLowerCase()}`;
    button.onclick = async () => (kind === "PDF" ? printAlone(figure) : download(await makers[kind](figure), name));
  }
});

const collator = new Intl.Collator(undefined, { numeric: true });
for (const heading of document.querySelectorAll("th")) {
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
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

const inView = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    document.querySelector(`nav a[href="#${target.id}"]`).classList.toggle("here", isIntersecting);
  }
}, { rootMargin: "-20% 0px -79% 0px" });
document.querySelectorAll("header, section").forEach((part) => inView.observe(part));
