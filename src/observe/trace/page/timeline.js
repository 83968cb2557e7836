// Draws the trace that follows it in the page. Names reach the page as text, never as markup.
// Times are microseconds.
"use strict";

const HUES = { upload: 145, download: 28, copy: 180, fill: 55, compile: 0, load: 345, allocate: 300 };
const KERNEL_HUES = [215, 262, 198, 238, 285];
const LEAST_SPAN = 0.05;

const byId = (id) => document.getElementById(id);
const lanes = [];
const view = { from: 0, to: 1 };
let whole, work, chosen, query = "", isDrawDue = false;

function element(parent, tag, className, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.className = className;
  made.textContent = text;
  return made;
}

function formatTime(time, step) {
  const size = Math.abs(time);
  const [unit, name] = size >= 1e6 ? [1e6, "s"] : size >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  const decimals = step ? Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9)) : 0;
  return `${step ? (time / unit).toFixed(decimals) : +(time / unit).toPrecision(4)} ${name}`;
}

function formatBytes(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${+(bytes / 1024 ** power).toPrecision(4)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// ---- Reading ----

function obtain(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

function readProcesses(events) {
  const processes = new Map();
  for (const event of events) {
    const process = obtain(processes, event.pid, () => ({ order: event.pid, lanes: new Map() }));
    const lane = () => obtain(process.lanes, event.tid, () => ({ events: [], order: 1e9 }));
    if (event.ph === "X") lane().events.push(event);
    else if (event.ph === "C") {
      Object.assign(lane(), { name: event.name, isMemory: true }).events.push(event);
    } else if (event.name === "process_name") process.name = event.args.name;
    else if (event.name === "process_sort_index") process.order = event.args.sort_index;
    else if (event.name === "wherry_summary") process.summary = event.args.name;
    else if (event.name === "thread_name") lane().name = event.args.name;
    else if (event.name === "thread_sort_index") lane().order = event.args.sort_index;
  }
  return [...processes.values()].sort((a, b) => a.order - b.order);
}

const endOf = (event) => event.ts + (event.dur ?? 0);

function extentOf(events) {
  let from = Infinity, to = -Infinity;
  for (const event of events) [from, to] = [Math.min(from, event.ts), Math.max(to, endOf(event))];
  return from <= to ? { from, to } : undefined;
}

// The index of the last event that starts by `time`, or -1.
function indexAt(events, time) {
  let low = -1, high = events.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (events[middle].ts <= time) low = middle;
    else high = middle;
  }
  return low;
}

const matches = (event) =>
  [event.name, event.args.line, event.args.kernel, event.args.what].some((text) =>
    text?.toLowerCase().includes(query));

// ---- Drawing ----

const kernelHues = new Map();

function colourOf(event) {
  const kernel = event.cat === "kernel" ? event.name : event.args.kernel;
  const hue = kernel
    ? obtain(kernelHues, kernel, () => KERNEL_HUES[kernelHues.size % KERNEL_HUES.length])
    : HUES[event.name.replace("issue ", "")] ?? HUES[event.cat];
  const isDimmed = query ? !matches(event)
    : chosen && event !== chosen && (!chosen.bind_id || event.bind_id !== chosen.bind_id);
  const lightness = event.args.estimated ? 84 : event.cat === "call" ? 76 : 66;
  return `hsl(${hue ?? 215} ${hue === undefined ? 10 : 68}% ${lightness}% / ${isDimmed ? 0.2 : 1})`;
}

function labelOf({ name, args }) {
  const subject = args.kernel ?? args.what ?? (args.bytes ? formatBytes(args.bytes) : "");
  return `${args.merged ? `${args.merged} × ` : ""}${name} ${subject}`;
}

function prepare(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const perPixel = (view.to - view.from) / width;
  const x = (time) => Math.max(-1, Math.min(width + 1, (time - view.from) / perPixel));
  return { pen, width, height, perPixel, x };
}

const themeColour = (name) => getComputedStyle(document.body).getPropertyValue(name);

function ticks(perPixel) {
  const power = 10 ** Math.floor(Math.log10(120 * perPixel));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 120 * perPixel);
  const times = [];
  for (let i = Math.ceil(view.from / step); i * step < view.to; i++) times.push(i * step);
  return { times, step };
}

function drawGrid({ pen, height, perPixel, x }) {
  pen.fillStyle = themeColour("--rule");
  for (const time of ticks(perPixel).times) pen.fillRect(Math.round(x(time)), 0, 1, height);
}

function drawRuler(surface) {
  const { times, step } = ticks(surface.perPixel);
  drawGrid(surface);
  surface.pen.fillStyle = themeColour("--faint");
  for (const time of times) surface.pen.fillText(formatTime(time, step), surface.x(time) + 4, 11);
}

// Of the slices that share a pixel one is drawn, so the work depends on the width alone.
function drawSlices({ pen, height, perPixel, x }, events) {
  for (let i = Math.max(indexAt(events, view.from), 0); events[i]?.ts < view.to; ) {
    const event = events[i], left = x(event.ts), width = x(endOf(event)) - left;
    pen.fillStyle = colourOf(event);
    pen.fillRect(left, 3, Math.max(width > 4 ? width - 1 : width, 1), height - 6);
    if (width > 28) {
      pen.save();
      pen.beginPath();
      pen.rect(left, 0, width - 4, height);
      pen.clip();
      pen.fillStyle = "#10151c";
      pen.fillText(labelOf(event), Math.max(left, 0) + 4, height / 2 + 1);
      pen.restore();
    }
    i = Math.max(i + 1, indexAt(events, event.ts + perPixel));
  }
}

function drawMemory({ pen, width, height, x }, { events, peak }) {
  const tops = new Float64Array(Math.ceil(width) + 3);
  for (let i = Math.max(indexAt(events, view.from), 0); events[i]?.ts < view.to; i++) {
    const last = x(events[i + 1]?.ts ?? whole.to);
    for (let at = Math.max(Math.floor(x(events[i].ts)), 0); at <= last; at++) {
      tops[at] = Math.max(tops[at], events[i].args.bytes);
    }
  }
  pen.fillStyle = "hsl(300 25% 62% / 0.45)";
  tops.forEach((bytes, at) => pen.fillRect(at, height, 1, (-(height - 4) * bytes) / peak));
  pen.fillStyle = themeColour("--ink");
  pen.fillText(`peak ${formatBytes(peak)}`, 4, height - 10);
}

function draw() {
  isDrawDue = false;
  byId("span").textContent = formatTime(view.to - view.from);
  drawRuler(prepare(byId("ruler").lastChild));
  for (const lane of lanes) {
    const box = lane.canvas.getBoundingClientRect();
    if (box.bottom < 0 || box.top > innerHeight) continue;
    const surface = prepare(lane.canvas);
    drawGrid(surface);
    if (lane.isMemory) drawMemory(surface, lane);
    else drawSlices(surface, lane.events);
  }
}

function redraw() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

// ---- Moving about ----

function show(from, to) {
  const margin = (whole.to - whole.from) / 50;
  const span = Math.min(Math.max(to - from, LEAST_SPAN), whole.to - whole.from + 2 * margin);
  view.from = Math.max(whole.from - margin, Math.min(from, whole.to + margin - span));
  view.to = view.from + span;
  byId("span").textContent = formatTime(span);
  redraw();
}

function fit({ from, to }) {
  show(from - (to - from) / 50, to + (to - from) / 50);
}

function zoom(factor, centre = (view.from + view.to) / 2) {
  const bounded = Math.max(factor, LEAST_SPAN / (view.to - view.from));
  show(centre - (centre - view.from) * bounded, centre + (view.to - centre) * bounded);
}

function move(share) {
  const time = share * (view.to - view.from);
  show(view.from + time, view.to + time);
}

function timeAt(canvas, pointer) {
  const box = canvas.getBoundingClientRect();
  return view.from + ((pointer.clientX - box.left) / box.width) * (view.to - view.from);
}

function eventAt({ canvas, events, isMemory }, pointer) {
  const time = timeAt(canvas, pointer), at = indexAt(events, time);
  const reach = (3 * (view.to - view.from)) / canvas.clientWidth;
  if (isMemory || (at >= 0 && time <= endOf(events[at]))) return events[at];
  return [events[at], events[at + 1]].find(
    (event) => event && event.ts - reach <= time && time <= endOf(event) + reach);
}

function describe(event) {
  const { estimated, bytes, "busy us": busy, ...rest } = event.args;
  const took = `${estimated ? "about " : ""}${formatTime(event.dur ?? 0)}`;
  return [
    event.name,
    event.ph === "X" && `${took}, from ${formatTime(event.ts, 0.1)}`,
    bytes !== undefined && formatBytes(bytes),
    ...Object.entries(rest).map(([key, value]) => `${key}: ${value}`),
    busy !== undefined && `busy: ${formatTime(busy)}`,
  ].filter(Boolean).join("\n");
}

function showTip(event, pointer) {
  const tip = byId("tip");
  tip.hidden = !event;
  if (!event) return;
  tip.textContent = describe(event);
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(pointer.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(pointer.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}

function listen(lane) {
  const { canvas } = lane;
  let grip;
  canvas.addEventListener("wheel", (wheel) => {
    wheel.preventDefault();
    if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) move(wheel.deltaX / canvas.clientWidth);
    else zoom(Math.exp(wheel.deltaY * (wheel.deltaMode ? 0.08 : 0.003)), timeAt(canvas, wheel));
  }, { passive: false });
  canvas.onpointerdown = (pointer) => {
    grip = { first: pointer.clientX, last: pointer.clientX };
    if (pointer.isTrusted) canvas.setPointerCapture(pointer.pointerId);
  };
  canvas.onpointermove = (pointer) => {
    showTip(grip ? undefined : eventAt(lane, pointer), pointer);
    if (!grip) return;
    move((grip.last - pointer.clientX) / canvas.clientWidth);
    grip.last = pointer.clientX;
  };
  // A click picks out a call together with its work on the device.
  canvas.onpointerup = (pointer) => {
    if (grip && Math.abs(pointer.clientX - grip.first) < 3) {
      chosen = lane.isMemory ? undefined : eventAt(lane, pointer);
    }
    grip = undefined;
    redraw();
  };
  canvas.onpointercancel = () => (grip = undefined);
  canvas.onpointerleave = () => showTip();
  canvas.ondblclick = (pointer) => {
    const event = lane.isMemory ? undefined : eventAt(lane, pointer);
    chosen = undefined;
    fit(event ? extentOf([event]) : whole);
  };
}

function onKey(key) {
  const actions = {
    w: () => zoom(0.7), s: () => zoom(1 / 0.7), a: () => move(-0.15), d: () => move(0.15),
    ArrowLeft: () => move(-0.15), ArrowRight: () => move(0.15),
  };
  if (key.target !== byId("search") && !key.ctrlKey && !key.metaKey && !key.altKey) {
    actions[key.key]?.();
  }
}

const findAll = () => lanes.flatMap((lane) => (lane.isMemory ? [] : lane.events.filter(matches)));

function onSearch() {
  query = byId("search").value.toLowerCase();
  byId("found").textContent = query ? `${findAll().length.toLocaleString("en")} slices` : "";
  redraw();
}

// ---- The page ----

function addProcess(process) {
  element(byId("lanes"), "div", "process", process.name);
  for (const lane of [...process.lanes.values()].sort((a, b) => a.order - b.order)) {
    const row = element(byId("lanes"), "div", lane.isMemory ? "row memory" : "row");
    element(row, "div", "name", lane.name).title = lane.name;
    lane.canvas = element(row, "canvas", "");
    lane.events.sort((a, b) => a.ts - b.ts);
    lane.peak = lane.events.reduce((most, event) => Math.max(most, event.args.bytes ?? 0), 1);
    lanes.push(lane);
    listen(lane);
  }
  element(byId("summaries"), "h2", "", process.name);
  element(byId("summaries"), "pre", "", process.summary);
}

addEventListener("DOMContentLoaded", () => {
  const events = JSON.parse(byId("trace").textContent).traceEvents;
  readProcesses(events).forEach(addProcess);
  if (!lanes.length) element(byId("summaries"), "h2", "", "No process has written any work here.");
  whole = extentOf(events.filter((event) => event.ph !== "M")) ?? { from: 0, to: 1 };
  whole.to = Math.max(whole.to, whole.from + LEAST_SPAN);
  work = extentOf(events.filter((event) => event.flow_in || event.args.merged)) ?? whole;

  byId("all").onclick = () => fit(whole);
  byId("work").onclick = () => fit(work);
  byId("search").oninput = onSearch;
  byId("search").onkeydown = (key) => {
    if (key.key === "Enter") fit(extentOf(findAll()) ?? whole);
  };
  addEventListener("keydown", onKey);
  addEventListener("resize", redraw);
  addEventListener("scroll", redraw);
  fit(work);
  draw();
});
