// Finds a series by its name, and draws each of `views` for it. lagspec/report/views.py writes the views.
// Names and notes enter the page only as text nodes.
"use strict";

const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"];
const OBSERVED = "#333333";
const HEIGHT = 210;
const MARGIN = { left: 58, right: 16, top: 24, bottom: 36 };
const PIXELS_A_TICK = 85;
const LEGEND_LETTER = 6.5; // the width of an average letter, in pixels
const DAY = 864e5; // milliseconds

const search = document.getElementById("search");
const list = document.getElementById("names");
const count = document.getElementById("count");
const charts = document.getElementById("charts");
const names = [...new Set(views.flatMap((view) => view.names))];

function html(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

function extent(arrays) {
  const values = arrays.flat().filter((value) => value !== null);
  if (!values.length) return [0, 1];
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  if (low < high) return [low, high];
  const room = Math.abs(low) / 10 || 1;
  return [low - room, high + room];
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

// A tick is a position and its label.
function numberTicks([low, high], most) {
  const least = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= least);
  return multiples(step, low, high).map((value) => {
    const tidy = Number(value.toPrecision(12));
    const isLong = tidy !== 0 && (step < 1e-4 || step >= 1e6);
    return [value, isLong ? tidy.toExponential() : String(tidy)];
  });
}

function dateTicks([low, high], most) {
  const days = (high - low) / most / DAY;
  const labelled = (times, from, to) =>
    times
      .filter((time) => low <= time && time <= high)
      .map((time) => [time, new Date(time).toISOString().slice(from, to).replace("T", " ")]);
  if (days > 14) {
    const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((months) => months * 30.4 >= days) ?? 1200;
    const month = (time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
    const times = multiples(step, month(low), month(high)).map((k) => Date.UTC(Math.floor(k / 12), k % 12));
    return labelled(times, 0, step < 12 ? 7 : 4);
  }
  const seconds = [1, 5, 15, 60, 300, 900, 3600, 10800, 21600, 43200, 86400, 172800, 604800, 1209600];
  const step = 1000 * seconds.find((size) => size >= days * 86400);
  const times = multiples(step, low, high);
  if (step >= DAY) return labelled(times, 0, 10);
  return step >= 60000 ? labelled(times, 5, 16) : labelled(times, 11, 19);
}

// A gap lifts the pen. Each stretch begins with a dot, so that a value between two gaps shows.
function trace(xs, ys, toX, toY) {
  const moves = ys.map((y, k) => {
    if (y === null) return "";
    const point = `${toX(xs[k]).toFixed(1)},${toY(y).toFixed(1)}`;
    return k > 0 && ys[k - 1] !== null ? `L${point}` : `M${point}h0`;
  });
  return moves.join("");
}

function draw(view, column, width) {
  const band = view.band;
  const xs = view.lines.map((line) => line.x);
  const ys = view.lines.map((line) => line.y[column]);
  const xRange = extent(xs);
  const yRange = extent(band ? [...ys, band.lower[column], band.upper[column]] : ys);
  const right = width - MARGIN.right;
  const bottom = HEIGHT - MARGIN.bottom;
  const toX = (x) => MARGIN.left + ((x - xRange[0]) / (xRange[1] - xRange[0])) * (right - MARGIN.left);
  const toY = (y) => bottom - ((y - yRange[0]) / (yRange[1] - yRange[0])) * (bottom - MARGIN.top);
  const size = { width, height: HEIGHT, viewBox: `0 0 ${width} ${HEIGHT}` };
  const chart = svg("svg", { ...size, role: "img", "aria-label": view.title, "font-family": "sans-serif", "font-size": 11 });

  for (const [y, label] of numberTicks(yRange, 6)) {
    chart.append(svg("path", { d: `M${MARGIN.left},${toY(y)}H${right}`, stroke: y === 0 ? "#999" : "#e5e5e5" }));
    chart.append(svg("text", { x: MARGIN.left - 6, y: toY(y) + 4, "text-anchor": "end" }, label));
  }
  const xTicks = view.dated ? dateTicks : numberTicks;
  for (const [x, label] of xTicks(xRange, Math.max(3, width / PIXELS_A_TICK))) {
    chart.append(svg("path", { d: `M${toX(x)},${bottom}v4`, stroke: "#999" }));
    chart.append(svg("text", { x: toX(x), y: bottom + 16, "text-anchor": "middle" }, label));
  }
  chart.append(svg("text", { x: (MARGIN.left + right) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, view.axis));
  if (band) {
    const around = [...band.x, ...[...band.x].reverse()];
    const edge = [...band.lower[column], ...[...band.upper[column]].reverse()];
    chart.append(svg("path", { class: "band", d: trace(around, edge, toX, toY), fill: COLOURS[0], opacity: 0.2 }));
  }
  const palette = view.lines[0].label === "observed" ? [OBSERVED, ...COLOURS] : COLOURS;
  let legend = MARGIN.left;
  view.lines.forEach((line, k) => {
    const colour = palette[k % palette.length];
    const pen = { fill: "none", stroke: colour, "stroke-width": 1.3, "stroke-linecap": "round", "stroke-linejoin": "round" };
    chart.append(svg("path", { class: "line", d: trace(xs[k], ys[k], toX, toY), ...pen }));
    if (view.lines.length > 1) chart.append(svg("text", { x: legend, y: 12, fill: colour }, `— ${line.label}`));
    legend += LEGEND_LETTER * (line.label.length + 4);
  });
  return chart;
}

function saveLink(chart, file) {
  const link = html("a", "SVG");
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(chart))}`;
  link.download = `${file}.svg`;
  return link;
}

function show() {
  charts.replaceChildren();
  if (list.selectedIndex < 0) return;
  const name = names[list.value];
  const own = views.filter((view) => view.names.includes(name));
  const figures = own.map((view) => html("figure", html("b", view.title)));
  charts.append(html("h3", html("bdi", name)), ...figures); // before drawing, so that each has its width
  own.forEach((view, k) => {
    const column = view.names.indexOf(name);
    const chart = draw(view, column, figures[k].clientWidth);
    figures[k].append(chart, html("figcaption", view.notes[column], " ", saveLink(chart, `${name}, ${view.title}`)));
  });
}

// Case, accents and the width of letters make no difference to a search.
function folded(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

function filter() {
  const wanted = folded(search.value.trim());
  const found = [...names.keys()].filter((k) => folded(names[k]).includes(wanted));
  list.replaceChildren(...found.map((k) => Object.assign(new Option(names[k], k), { title: names[k] })));
  const exact = found.findIndex((k) => folded(names[k]) === wanted);
  list.selectedIndex = Math.max(exact, 0);
  count.textContent = `${found.length} of ${names.length} series`;
  show();
}

// The arrow keys move through the list while the reader goes on typing.
function step(event) {
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!move || !list.options[list.selectedIndex + move]) return;
  event.preventDefault();
  list.selectedIndex += move;
  show();
}

search.addEventListener("input", filter);
search.addEventListener("keydown", step);
list.addEventListener("change", show);
window.addEventListener("resize", show);
filter();
