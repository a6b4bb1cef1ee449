// Draws the charts that the page holds as JSON. Their text may come from users, so it only ever goes
// into text nodes and canvases, never into markup.
"use strict";

const palette = ["#1f6fd0", "#e07b00", "#2e8b57", "#8e44ad", "#00949b", "#a0522d", "#d6408f", "#6b7a00"];
const tones = {bad: "#c62828", good: "#2e7d32", warning: "#e09100", plain: "#64748b"};
// For each kind of unit: its multiples and their names, from the largest down.
const scales = {
  "ns": [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]],
  "bit/s": [[1e12, "Tb/s"], [1e9, "Gb/s"], [1e6, "Mb/s"], [1e3, "Kb/s"], [1, "b/s"]],
  "bytes": [[1e9, "GB"], [1e6, "MB"], [1e3, "KB"], [1, "B"]],
  "share": [[0.01, "%"]],
  "times": [[1, "×"]],
};

// Formats a value for display, such as 1500 "ns" as "1.5 µs".
function quantity(value, unit) {
  if (unit === "ns" && value >= 3.6e12) return `${+(value / 3.6e12).toPrecision(3)} h`;
  const steps = scales[unit];
  if (!steps || value === 0) return String(+value.toPrecision(7));
  const [size, name] = steps.find(([size]) => Math.abs(value) >= size) ?? steps.at(-1);
  return `${+(value / size).toPrecision(4)} ${name}`;
}

function add(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const child = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return parent.appendChild(child);
}

// The colour of a share from 0 to 1: from pale blue through yellow to dark red.
const heat = share => `hsl(${215 - 215 * share} ${45 + 35 * share}% ${78 - 38 * share}%)`;

// Whether a value is 1, 2 or 5 times a power of ten. A logarithmic axis labels only those.
const isRound = value => /^[125]e/.test(value.toExponential());

function axis({label, unit, log, zero}) {
  return {
    type: log ? "logarithmic" : "linear",
    beginAtZero: zero,
    title: {display: Boolean(label), text: label},
    ticks: {maxTicksLimit: log ? 99 : 8, maxRotation: 0, callback: value => log && !isRound(value) ? null : quantity(value, unit)},
    ...log && {suggestedMin: 0.5, suggestedMax: 2},
  };
}

function plot(figure, height, type, data, options, describe) {
  const frame = add(figure, "div", {style: `position: relative; height: ${height}px`});
  const plugins = {legend: {display: data.datasets.length > 1, labels: {boxWidth: 12}}, tooltip: {callbacks: {label: describe}}};
  return new Chart(add(frame, "canvas"), {type, data, options: {...options, plugins, animation: false, maintainAspectRatio: false}});
}

function curves(figure, {x, y, series}) {
  const datasets = series.map(({name, style, points}, index) => {
    const colour = style === "dashed" ? tones.plain : palette[index % palette.length];
    return {
      label: name, data: points.map(([x, y]) => ({x, y})), borderColor: colour, backgroundColor: colour, borderWidth: 1.5,
      showLine: style !== "dots", stepped: style === "steps", borderDash: style === "dashed" ? [6, 4] : [],
      pointRadius: style === "dots" || (style === "line" && points.length < 30) ? 2.5 : 0, pointHitRadius: 5,
    };
  });
  plot(figure, 280, "scatter", {datasets}, {scales: {x: axis(x), y: axis(y)}},
       ({dataset, parsed}) => `${dataset.label}: ${quantity(parsed.y, y.unit)} at ${quantity(parsed.x, x.unit)}`);
}

function bars(figure, {x, rows, series}) {
  const datasets = series.map(({name, values, tone}, index) => ({
    label: name, data: values, minBarLength: 4,
    backgroundColor: tone.length ? tone.map(one => tones[one]) : palette[index % palette.length],
  }));
  plot(figure, 80 + rows.length * (8 + 12 * series.length), "bar", {labels: rows, datasets},
       {indexAxis: "y", scales: {x: axis(x), y: {ticks: {autoSkip: false}}}},
       ({dataset, raw}) => `${dataset.label}: ${[raw].flat().map(value => quantity(value, x.unit)).join(" to ")}`);
}

// A sequence diagram. Each rung is one frame, drawn as an arrow between the two ends.
function ladder(figure, {ends, rungs}) {
  const [left, right, step] = [110, 480, 26];
  const svg = add(figure, "svg", {viewBox: `0 0 540 ${36 + step * rungs.length}`, role: "img"});
  [left, right].forEach((x, side) => {
    add(svg, "text", {x: x + (side ? 55 : -20), y: 12, "text-anchor": side ? "end" : "start", "font-weight": "bold"}, ends[side]);
    add(svg, "line", {x1: x, x2: x, y1: 18, y2: "100%", stroke: "#9aa5b5", "stroke-width": 2});
  });
  rungs.forEach(({time, forward, label, marked}, index) => {
    const y = 44 + step * index;
    const [colour, tip, back] = [marked ? tones.bad : "#334155", forward ? right : left, forward ? -8 : 8];
    add(svg, "text", {x: left - 10, y: y + 4, "text-anchor": "end", fill: tones.plain}, (time > 0 ? "+" : "") + quantity(time, "ns"));
    add(svg, "path", {d: `M${left} ${y}H${right}M${tip} ${y}l${back} -4v8z`, stroke: colour, fill: colour});
    add(svg, "text", {x: (left + right) / 2, y: y - 5, "text-anchor": "middle", fill: colour}, label);
  });
}

// A heat map. A cell is a share from 0 to 1, or an index into `names` if there are any. Null is an empty cell.
function map(figure, {columns, cells, names, across, down, span}) {
  const rows = Math.ceil(cells.length / columns);
  const [wide, tall] = [500, Math.min(320, Math.max(40, span ? 8 * rows : 500 * rows / columns))];
  const canvas = add(figure, "canvas", {width: 1080, height: 2 * (tall + 40)});
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  const [width, height] = [wide / columns, tall / rows];
  const gap = Math.min(width, height) > 6 ? 1 : -0.4;
  cells.forEach((cell, index) => {
    pen.fillStyle = cell === null ? "#f4f6f9" : names ? `hsl(${cell * 137.5 % 360} 55% 58%)` : heat(Math.min(cell, 1));
    pen.fillRect(20 + index % columns * width, Math.floor(index / columns) * height, width - gap, height - gap);
  });
  for (let part = 0; part < 100 && !names; ++part) {
    pen.fillStyle = heat(part / 99);
    pen.fillRect(380 + part, tall + 24, 1.5, 10);
  }
  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = tones.plain;
  const write = (text, x, y, align) => { pen.textAlign = align; pen.fillText(text, x, y); };
  write(across, 270, tall + 14, "center");
  if (span) [[0, 20, "left"], [span, 520, "right"]].forEach(([time, x, align]) => write(quantity(time, "ns"), x, tall + 14, align));
  if (!names) [["0", 376, "right"], ["100%", 485, "left"]].forEach(([text, x, align]) => write(text, x, tall + 33, align));
  pen.rotate(-Math.PI / 2);
  write(down, -tall / 2, 12, "center");
  canvas.onmousemove = ({offsetX, offsetY}) => {
    const zoom = 540 / canvas.clientWidth;
    const [column, row] = [Math.floor((offsetX * zoom - 20) / width), Math.floor(offsetY * zoom / height)];
    const cell = column >= 0 && column < columns ? cells[row * columns + column] ?? null : null;
    canvas.title = cell === null ? "" : `row ${row}, column ${column}: ${names ? names[cell] : quantity(cell, "share")}`;
  };
}

// The 3D view of a topology. It uses a plain canvas, since a lab's browser often has no WebGL.
// It rotates by itself until the user drags it.
function space(figure, {nodes, switches, cables}) {
  const canvas = add(figure, "canvas", {width: 1080, height: 800, style: "cursor: grab; touch-action: none"});
  const pen = canvas.getContext("2d");
  // Cables are grouped by utilization, in tenths, so that each colour is one stroke. Band -1 has no
  // data.
  const bands = new Map();
  for (const [a, b, use] of cables) {
    const band = use === null ? -1 : Math.round(Math.min(use, 1) * 10);
    (bands.get(band) ?? bands.set(band, []).get(band)).push([a, b]);
  }
  let [yaw, pitch, turning] = [0.6, 0.4, !matchMedia("(prefers-reduced-motion: reduce)").matches];
  function draw() {
    const spots = nodes.map(([x, y, z]) => {
      const depth = x * Math.sin(yaw) + z * Math.cos(yaw);
      const size = 1750 / (6 + depth * Math.cos(pitch) - y * Math.sin(pitch));
      return [540 + size * (x * Math.cos(yaw) - z * Math.sin(yaw)), 390 - size * (y * Math.cos(pitch) + depth * Math.sin(pitch))];
    });
    pen.clearRect(0, 0, 1080, 800);
    pen.globalAlpha = Math.max(0.25, Math.min(1, 600 / cables.length));
    for (const [band, pairs] of [...bands].sort(([one], [other]) => one - other)) {
      pen.strokeStyle = band < 0 ? "#7d8ba1" : heat(band / 10);
      pen.beginPath();
      for (const [a, b] of pairs) {
        pen.moveTo(...spots[a]);
        pen.lineTo(...spots[b]);
      }
      pen.stroke();
    }
    pen.globalAlpha = 1;
    const dot = Math.max(2, Math.min(8, 120 / Math.sqrt(nodes.length)));
    spots.forEach(([x, y], index) => {
      const isSwitch = index >= nodes.length - switches;
      const size = isSwitch ? 2 * dot : dot;
      pen.fillStyle = isSwitch ? "#1c2430" : palette[0];
      pen.fillRect(x - size / 2, y - size / 2, size, size);
    });
  }
  canvas.onpointerdown = event => { turning = false; canvas.setPointerCapture(event.pointerId); };
  canvas.onpointermove = ({buttons, movementX, movementY}) => {
    if (!buttons) return;
    [yaw, pitch] = [yaw + movementX / 150, Math.max(-1.5, Math.min(1.5, pitch + movementY / 150))];
    draw();
  };
  setInterval(() => {
    const {top, bottom} = canvas.getBoundingClientRect();
    if (!turning || document.hidden || bottom < 0 || top > innerHeight) return;
    yaw += 0.015;
    draw();
  }, 80);
  draw();
}

for (const chart of JSON.parse(document.getElementById("data").textContent)) {
  const figure = add(document.getElementById("charts"), "figure", {"data-kind": chart.kind});
  add(figure, "h3", {}, chart.title);
  add(figure, "p", {}, chart.caption);
  ({curves, bars, ladder, map, space})[chart.kind](figure, chart);
}
document.body.dataset.drawn = "all";
