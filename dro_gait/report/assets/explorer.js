"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const sliders = [...document.querySelectorAll("#terrain input")];
const rows = [...document.querySelectorAll("#costs tr")].slice(1);

const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const least = (items, key) => items.reduce((best, item) => (key(item) < key(best) ? item : best));

function flags(text) {
  const packed = bytes(text);
  return (index) => Boolean(packed[index >> 3] & (128 >> (index & 7)));
}

function numbers({ low, span, codes }) {
  const levels = new Uint16Array(bytes(codes).buffer);
  return (index) => (levels[index] === 65535 ? NaN : low + span * (levels[index] / 65534) ** 2);
}

const points = new Float32Array(bytes(data.points).buffer);
const [familiar, allowed] = [data.familiar, data.allowed].map(flags);
const [worst, expected, fall] = [data.worst, data.expected, data.fall].map(numbers);

// This and `scores` follow Policy.lookup, and a test holds them to its answers.
function locate(inputs) {
  if (data.divisions) {
    const total = (count) => Math.floor(sum(inputs.slice(0, count)) * data.divisions + 0.5001);
    inputs = inputs.map((_, i) => (total(i + 1) - total(i)) / data.divisions);
  }
  const size = inputs.length;
  const gaps = Array.from({ length: points.length / size }, (_, point) =>
    sum(inputs.map((value, i) => (value - points[point * size + i]) ** 2)));
  return least([...gaps.keys()], (point) => gaps[point]);
}

function scores(inputs) {
  return data.layers.reduce((values, layer, depth) => layer.at(-1).map((bias, output) =>
    bias + sum(values.map((value, i) => (depth ? Math.max(value, 0) : value) * layer[i][output]))), inputs);
}

function decide(fractions, context) {
  const scaled = context.map((value, i) => (value - data.ranges[i][0]) / (data.ranges[i][1] - data.ranges[i][0]));
  const point = locate([...fractions, ...scaled]);
  const rated = scores([...fractions, ...scaled]);
  const gaits = data.gaits.map((name, number) => {
    const cell = point * data.gaits.length + number;
    const figures = { worst: worst(cell), expected: expected(cell), fall: fall(cell) };
    return { name, score: rated[number], allowed: allowed(cell), ...figures };
  });
  const candidates = gaits.filter((gait) => gait.allowed);
  if (!familiar(point) && data.safe >= 0) {
    return { gaits, chosen: gaits[data.safe], reason: "is the safe gait, and this ground is far from all data." };
  }
  const chosen = least(candidates, (gait) => -gait.score);
  const cheapest = least(candidates, (gait) => gait.worst);
  let reason = chosen === cheapest
    ? "has the lowest worst case of the gaits that are allowed here."
    : `is the network's choice, though ${cheapest.name} has a worst case that is ` +
      `${(chosen.worst - cheapest.worst).toPrecision(2)} lower.`;
  if (candidates.length === 1) reason = "is the only gait that is allowed here.";
  if (candidates.every((gait) => gait.fall > data.maxFallRate)) reason += " None stays under the fall limit.";
  return { gaits, chosen, reason };
}

function show() {
  const values = sliders.map((slider) => slider.valueAsNumber);
  const total = sum(values.slice(0, data.classes));
  const fractions = values.slice(0, data.classes).map((value) => value / (total || 1));
  sliders.forEach((slider, i) => {
    slider.nextElementSibling.value = i < data.classes ? `${Math.round(100 * fractions[i])}%` : values[i].toPrecision(3);
  });
  const choice = document.getElementById("choice");
  document.getElementById("costs").hidden = !total;
  if (!total) {
    choice.textContent = "With no ground at all, the selector serves the safe gait.";
    return;
  }
  const { gaits, chosen, reason } = decide(fractions, values.slice(data.classes));
  const name = Object.assign(document.createElement("strong"), { textContent: chosen.name });
  choice.replaceChildren(name, ` ${reason}`);
  gaits.forEach((gait, number) => {
    const shown = (value, text) => (Number.isNaN(value) ? "unknown" : text);
    const barred = gait.fall > data.maxFallRate ? "falls too often" : "too little data";
    const texts = [
      shown(gait.expected, gait.expected.toPrecision(3)),
      gait.worst.toPrecision(3),
      shown(gait.fall, `${(100 * gait.fall).toFixed(2)}%`),
      gait === chosen ? "chosen" : gait.allowed ? "" : barred,
    ];
    texts.forEach((text, column) => (rows[number].cells[column + 1].textContent = text));
    rows[number].className = gait === chosen ? "chosen" : "";
  });
}

function pick(event) {
  const classes = event.target.dataset.classes.split(",").map(Number);
  const [[left, bottom], [right], [, top]] = data.triangle;
  const up = classes.length === 3 ? (1 - event.offsetY / event.target.height - bottom) / (top - bottom) : 0;
  const across = (event.offsetX / event.target.width - left) / (right - left) - up / 2;
  const mix = [1 - across - up, across, up];
  sliders.slice(0, data.classes).forEach((slider, i) => (slider.value = 100 * (mix[classes.indexOf(i)] ?? 0)));
  show();
}

document.getElementById("terrain").addEventListener("input", show);
document.querySelectorAll(".maps img").forEach((map) => map.addEventListener("click", pick));
show();
