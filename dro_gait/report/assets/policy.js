// Chooses a gait as `dro-gait select` does. The browser tests hold it to that command's answers.
const data = JSON.parse(document.getElementById("data").textContent);

const bytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const least = (items, key) => items.reduce((best, item) => (key(item) < key(best) ? item : best));

function flags(text) {
  const packed = bytes(text ?? "");
  return (index) => Boolean(packed[index >> 3] & (128 >> (index & 7)));
}

// Returns the function that finds an input's row in the tables, as Lattice and Scatter do.
function locator({ divisions, points }) {
  const coordinates = new Float64Array(bytes(points).buffer);
  return (inputs) => {
    if (divisions) {
      const total = (count) => Math.floor(sum(inputs.slice(0, count)) * divisions + 0.5001);
      inputs = inputs.map((_, i) => (total(i + 1) - total(i)) / divisions);
    }
    const gaps = Array.from({ length: coordinates.length / inputs.length }, (_, point) =>
      sum(inputs.map((value, i) => (value - coordinates[point * inputs.length + i]) ** 2)));
    return least([...gaps.keys()], (point) => gaps[point]);
  };
}

function scaled(observation) {
  return observation.map((value, i) => {
    if (i < data.classes) return value;
    const [low, high] = data.ranges[i - data.classes];
    return Math.min(2, Math.max(-1, (value - low) / (high - low)));
  });
}

function holds(conditions, observation) {
  return conditions.every(([column, sign, threshold]) => {
    const excess = observation[column] - threshold;
    return { ">": excess > 1e-7, ">=": excess >= -1e-7, "<": excess < -1e-7, "<=": excess <= 1e-7 }[sign];
  });
}

const ruled = (rules, observation) => rules.find(([, conditions]) => holds(conditions, observation))[0];
const barred = (bans, gait, observation) =>
  bans.some(([name, conditions]) => name === gait && holds(conditions, observation));

function scores(layers, inputs) {
  return layers.reduce((values, layer, depth) => layer.at(-1).map((bias, output) =>
    bias + sum(values.map((value, i) => (depth ? Math.max(value, 0) : value) * layer[i][output]))), inputs);
}

// Returns the function that follows Policy.choose, and also says why.
function trained(policy) {
  const locate = locator(policy.space ?? data.space);
  const [familiar, allowed, departures] = [policy.familiar, policy.allowed, policy.departures].map(flags);
  return (observation) => {
    const inputs = scaled(observation);
    const point = locate(inputs);
    const cell = (gait) => point * policy.gaits.length + policy.gaits.indexOf(gait);
    const permitted = policy.gaits.filter((gait) => !barred(policy.bans, gait, observation));
    const candidates = permitted.filter((gait) => allowed(cell(gait)));
    const covered = inputs.slice(data.classes).every((value) => Math.abs(value - 0.5) <= 0.6);
    if (!(familiar(point) && covered) && policy.gaits.includes(policy.safe)) {
      return { gait: policy.safe, why: "unfamiliar", candidates };
    }
    const rule = policy.baseline && ruled(policy.baseline, observation);
    if (permitted.includes(rule) && !departures(cell(rule))) return { gait: rule, why: "baseline", candidates };
    if (!candidates.length) {
      const gait = permitted.includes(policy.safe) ? policy.safe : permitted[0] ?? policy.gaits[0];
      return { gait, why: "last resort", candidates };
    }
    const rated = scores(policy.layers, inputs);
    return { gait: least(candidates, (gait) => -rated[policy.gaits.indexOf(gait)]), why: "network", candidates };
  };
}

const choose = data.policy
  ? trained(data.policy)
  : (observation) => ({ gait: ruled(data.rules, observation), why: "rule" });

function decide(observation) {
  const decision = choose(observation);
  return barred(data.bans, decision.gait, observation) ? { ...decision, gait: data.safe, why: "forbidden" } : decision;
}
