// Runs "Try a terrain", and answers taps on the maps.
const all = (selector) => [...document.querySelectorAll(selector)];
const [sliders, boxes] = ["range", "number"].map((type) => all(`#terrain input[type=${type}]`));
const [choice, costs, total] = ["choice", "costs", "total"].map((id) => document.getElementById(id));
const element = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });

const locate = locator(data.space);
const tried = flags(data.tried);
const tables = Object.entries(data.figures).map(([name, { low, span, levels }]) => {
  const stored = new Uint16Array(bytes(levels).buffer);
  return [name, (cell) => low + span * (stored[cell] / 65535) ** 2];
});

const fixed = (value, digits) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const number = (value) => fixed(value, Math.min(12, Math.max(0, 2 - Number(value.toExponential(2).split("e")[1]))));
const rate = (falls) => (falls < 0.005 ? "<0.01" : fixed(falls, falls < 0.095 ? 2 : 1));

function figuresAt(observation) {
  const first = locate(scaled(observation)) * data.gaits.length;
  return data.gaits.map((name, i) => ({
    name,
    tried: tried(first + i),
    forbidden: barred([...data.bans, ...(data.policy?.bans ?? [])], name, observation),
    ...Object.fromEntries(tables.map(([key, at]) => [key, at(first + i)])),
  }));
}

function reason({ gait, why, candidates }, gaits, observation) {
  const sentences = [{
    unfamiliar: "It is the safe gait, and this ground is too far from the training data.",
    forbidden: "It is the safe gait, and stands in for one that is forbidden here.",
    "last resort": "No gait that training allowed may run here.",
    baseline: "Your rules say so, and training found no gait that is clearly better.",
    rule: "The first rule that fits this ground says so.",
  }[why]];
  if (why === "network") {
    const best = least(gaits.filter(({ name }) => candidates.includes(name)), ({ worst }) => worst).name;
    if (candidates.length === 1) sentences[0] = "It is the only gait that training allowed here.";
    else if (best === gait) sentences[0] = "It has the lowest worst case of the gaits that are allowed here.";
    else sentences[0] = `The policy prefers it, though on this log ${best} has a lower worst case.`;
  }
  const rule = data.policy && data.rules && ruled(data.rules, observation);
  if (rule && rule !== gait) sentences.push(`Your rules say ${rule}.`);
  if (gaits.find(({ name }) => name === gait)?.falls > data.limit) sentences.push("It is over your limit on falls.");
  return sentences.join(" ");
}

function remark(gait, { candidates }) {
  if (gait.forbidden) return "forbidden here";
  if (!gait.tried) return "never tried here, so these are guesses";
  if (gait.falls > data.limit) return "falls too often";
  if (gait.high > data.limit) return "may fall too often";
  return candidates && !candidates.includes(gait.name) ? "ruled out in training" : "";
}

function falls(gait) {
  if (gait?.falls === undefined) return ["unknown"];
  return [element("span", rate(gait.falls), gait.falls > data.limit ? "over" : ""), " ", element("small", `at most ${rate(gait.high)}`)];
}

// Answers for what the boxes hold, and returns the chosen gait with its figures.
function show() {
  const values = boxes.map((box) => box.valueAsNumber);
  const shares = values.slice(0, data.classes).map((share) => share || 0);
  const context = values.slice(data.classes);
  const whole = sum(shares);
  const usable = whole > 0 && shares.every((share) => share >= 0) && [whole, ...context].every(Number.isFinite);
  const say = (gait, text) => choice.replaceChildren("The robot uses ", element("strong", gait), `. ${text}`);
  costs.hidden = !usable;
  total.textContent = usable && Math.abs(whole - 100) > 1.5
    ? `These add up to ${fixed(whole, 0)}%, so they count as ${shares.map((share) => `${fixed(100 * share / whole, 0)}%`).join(", ")}.`
    : "";
  if (!usable) return say(data.safe, "It is the safe gait, and these numbers describe no ground.");

  const observation = [...shares.map((share) => share / whole), ...context];
  const [decision, gaits] = [decide(observation), figuresAt(observation)];
  say(decision.gait, reason(decision, gaits, observation));
  gaits.forEach((gait, i) => {
    const row = costs.rows[i + 1];
    row.className = gait.name === decision.gait ? "chosen" : "";
    row.querySelector("th small").textContent = remark(gait, decision);
    row.cells[1].replaceChildren(...falls(gait));
    row.cells[2].textContent = number(gait.cost);
    row.cells[3].textContent = number(gait.worst);
  });
  return gaits.find(({ name }) => name === decision.gait) ?? { name: decision.gait };
}

function refresh() {
  sliders.forEach((slider, i) => (slider.value = boxes[i].value || 0));
  all(".marker").forEach((marker) => marker.setAttribute("visibility", "hidden"));
  all(".tapped").forEach((caption) => caption.replaceChildren());
  return show();
}

function tap({ clientX, clientY, target }) {
  const map = target.ownerSVGElement;
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(map.getScreenCTM().inverse());
  const [[origin, across, up], { width, height }] = [JSON.parse(map.dataset.plane), map.viewBox.baseVal];
  const values = origin.map((value, i) => value + (x / width) * across[i] + (1 - y / height) * up[i]);
  const isClass = (i) => i < data.classes;
  values.forEach((value, i) => (boxes[i].value = isClass(i) ? Math.max(0, Math.round(100 * value)) : Number(value.toPrecision(3))));
  const gait = refresh();
  const named = boxes.flatMap(({ value, labels }, i) => {
    if (!isClass(i)) return `${labels[0].textContent} ${value}`;
    return data.classes > 1 && value > 0 ? `${value}% ${sliders[i].getAttribute("aria-label")}` : [];
  });
  const risk = gait.falls === undefined ? "" : `, with ${rate(gait.falls)} falls per km (at most ${rate(gait.high)})`;
  map.parentElement.querySelector(".tapped").replaceChildren(`On ${named.join(", ")}: `, element("strong", gait.name), `${risk}.`);
  Object.entries({ cx: x, cy: y, visibility: "visible" }).forEach((pair) => map.querySelector(".marker").setAttribute(...pair));
}

sliders.forEach((slider, i) => slider.addEventListener("input", () => (boxes[i].value = Number(slider.valueAsNumber.toPrecision(3)))));
document.getElementById("terrain").addEventListener("input", refresh);
document.getElementById("terrain").addEventListener("submit", (event) => event.preventDefault());
all(".target").forEach((target) => target.addEventListener("click", tap));
// A browser may put old values back after this script has run, as it does on Back.
addEventListener("pageshow", refresh);
addEventListener("beforeprint", () => all("details").forEach((details) => (details.open = true)));
refresh();
