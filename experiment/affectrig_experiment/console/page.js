"use strict";
const TRACE_SECONDS = 10, POLL_MS = 250, ASK_MS = 4000, IDLE_MS = 8000, CHANNELS_WHILE_RUNNING = 4;
const query = location.search, byId = (id) => document.getElementById(id);
const buttons = Object.fromEntries([...document.querySelectorAll("button")].map((b) => [b.dataset.order, b]));
const note = byId("note");
let state = {}, focusTimer;

// Only textContent is ever set, so names and answers stay text.
function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function send(name, text = "") {
  return fetch(`/order${query}`, { method: "POST", body: JSON.stringify({ name, text }) }).then((r) => r.ok, () => false);
}

// This page has taken the keyboard and the pointer. They go back as soon as the operator is done.
function giveBack(after) {
  clearTimeout(focusTimer);
  focusTimer = setTimeout(() => {
    document.activeElement.blur();  // or the participant's space bar could press a button here
    send("focus");
  }, after);
}

function confirmed() {
  return [...byId("programs").querySelectorAll("input:checked")].map((box) => box.value);
}

function stopAsking(button) {
  clearTimeout(button.timer);
  button.textContent = button.label;
  button.classList.remove("asking");
}

for (const [name, button] of Object.entries(buttons)) {
  button.label = button.textContent;
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    button.blur();
    if ("asks" in button.dataset && !button.classList.contains("asking")) {
      button.trial = state.trial;  // so that a late second click cannot hit the next trial
      button.textContent = name === "stop" ? "Really stop?" : `${button.label} ${state.trial}?`;
      button.classList.add("asking");
      button.timer = setTimeout(stopAsking, ASK_MS, button);
      giveBack(ASK_MS);
      return;
    }
    stopAsking(button);
    send(name, name === "start" ? confirmed().join("\n") : button.trial);
    giveBack(0);
  });
}
document.addEventListener("click", (event) => state.phase === "running" && giveBack(event.target === note ? IDLE_MS : 0));
note.addEventListener("keydown", async (event) => {
  if (state.phase === "running") giveBack(IDLE_MS);
  if (event.key !== "Enter" || event.isComposing) return;
  if (note.value.trim() && await send("note", note.value.trim())) note.value = "";
  giveBack(0);
});

function fillList(id, rows = []) {
  byId(id).replaceChildren(...rows.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
}

function child(parent, key, make) {
  const found = [...parent.children].find((one) => one.dataset.key === key) || parent.appendChild(make());
  found.dataset.key = key;
  return found;
}

function drawTrace(canvas, trace) {
  const scale = devicePixelRatio, width = canvas.width = canvas.clientWidth * scale, height = canvas.height = canvas.clientHeight * scale;
  const pen = canvas.getContext("2d"), text = parseFloat(getComputedStyle(canvas).fontSize) * 0.62 * scale;
  const most = state.phase === "running" ? CHANNELS_WHILE_RUNNING : Infinity;
  const rows = Math.max(Math.min(trace.names.length, most, Math.floor((height - text) / text)), 1), top = 1.3 * text, pitch = (height - top) / rows;
  const left = 8 * text, right = width - 6 * text, x = (time) => right + (right - left) * time / TRACE_SECONDS;
  pen.font = `${text}px system-ui, sans-serif`;
  pen.textBaseline = "middle";
  let free = 0;
  for (const [time, name] of state.markers.filter(([time]) => time > -TRACE_SECONDS)) {
    pen.fillStyle = name === "stimulus" ? "#f0c674" : "#66717d";
    pen.fillRect(x(time), 0, scale, height);
    if (x(time) < free && name !== "stimulus") continue;
    pen.fillText(name, x(time) + 4, 0.7 * text);
    free = x(time) + pen.measureText(name).width + 8;
  }
  for (let row = 0; row < rows; row++) {
    const y = (value) => top + pitch * (row + 0.92 - 0.84 * value / 100);
    pen.fillStyle = "#98a2ad";
    pen.fillText(trace.names[row], 0.4 * text, y(50), left - 0.6 * text);
    pen.fillText(trace.sizes[row], right + 0.4 * text, y(50), 5.4 * text);
    pen.fillStyle = "#8fbbe0";
    trace.times.forEach((time, i) => {
      const joined = i > 0 && time - trace.times[i - 1] < 1, before = joined ? i - 1 : i;
      const high = Math.max(trace.high[row][i], trace.low[row][before]), low = Math.min(trace.low[row][i], trace.high[row][before]);
      if (time > -TRACE_SECONDS) pen.fillRect(x(trace.times[before]), y(high), x(time) - x(trace.times[before]) + 1, y(low) - y(high) + scale);
    });
  }
}

function showDevice(device) {
  const card = child(byId("devices"), device.name, () => {
    const made = element("div", "", "device");
    made.append(element("p"), element("p", "", "contacts"));
    return made;
  });
  const [head, contacts, ...canvases] = card.children;
  // A board may have several streams, each with a trace of its own.
  const streams = Object.keys(state.traces).filter((key) => key.split("/")[0] === device.name).sort();
  const about = [device.rate, state.phase === "running" ? "" : device.identity].filter(Boolean).join(" · ");
  head.replaceChildren(element("b", device.name, device.well ? "well" : "unwell"), element("span", about, "about"));
  const listed = Object.entries(device.contacts).filter(([, fault]) => fault || state.phase !== "running");
  contacts.replaceChildren(...listed.map(([name, fault]) => element("span", fault ? `${name}: ${fault}` : name, fault ? "unwell" : "well")));
  card.classList.toggle("traced", streams.length > 0);
  canvases.splice(streams.length).forEach((canvas) => canvas.remove());
  while (canvases.length < streams.length) canvases.push(card.appendChild(element("canvas")));
  streams.forEach((key, place) => drawTrace(canvases[place], state.traces[key]));
}

function showCameras() {
  for (const figure of [...byId("cameras").children]) if (!(figure.dataset.key in state.cameras)) figure.remove();
  for (const [name, jpeg] of Object.entries(state.cameras)) {
    const figure = child(byId("cameras"), name, () => element("figure"));
    Object.assign(figure.firstChild || figure.appendChild(element("img")), { alt: name, src: `data:image/jpeg;base64,${jpeg}` });
  }
}

function showChecklist() {
  byId("checks").replaceChildren(...state.checks.map(([text, well]) => element("li", text, well ? "well" : "unwell")));
  for (const name of state.programs) {
    child(byId("programs"), name, () => {
      const label = element("label");
      label.append(Object.assign(element("input"), { type: "checkbox", value: name }), `${name} is recording, and saw the test marker`);
      return label;
    });
  }
}

function show() {
  document.body.dataset.phase = state.phase;
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(state.phase);
  for (const id of ["title", "headline", "left", "prompt"]) if (id in state) byId(id).textContent = state[id];
  fillList("verdict", state.verdict);
  if (state.phase === "ended" || !state.devices) return;
  byId("fraction").value = state.fraction;
  byId("alarms").replaceChildren(...state.alarms.map(([text, accepted]) => element("p", text, accepted ? "alarm accepted" : "alarm")));
  fillList("answers", state.answers);
  fillList("notes", state.notes);
  showChecklist();
  showCameras();
  state.devices.forEach(showDevice);
  for (const [name, button] of Object.entries(buttons)) button.disabled = !state.possible.includes(name);
  buttons.start.disabled ||= confirmed().length < state.programs.length;
  if (state.phase === "running" && document.activeElement === note) byId("prompt").textContent = "The participant has no keyboard while you type.";
}

async function poll() {
  const before = state.now;
  try {
    state = await (await fetch(`/state${query}`, { signal: AbortSignal.timeout(3000) })).json();
    show();
  } catch { /* shown below, once it has lasted */ }
  poll.fresh = state.now !== before || state.phase === "ended" || state.phase === "closing" ? Date.now() : poll.fresh || Date.now();
  byId("lost").hidden = Date.now() - poll.fresh < 3000;
  if (state.phase !== "ended") setTimeout(poll, POLL_MS);
}
state = { phase: "preparing" };
show();
poll();
