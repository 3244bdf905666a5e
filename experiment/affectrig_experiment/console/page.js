"use strict";
const TRACE_SECONDS = 10, POLL_MS = 250, ASK_MS = 5000, DOUBLE_CLICK_MS = 600, CHANNELS_WHILE_RUNNING = 4, LABEL_EM = 0.56;
const query = location.search, byId = (id) => document.getElementById(id);
const buttons = Object.fromEntries([...document.querySelectorAll("button")].map((b) => [b.dataset.order, b]));
const note = byId("note");
let state = {}, notesSent = Promise.resolve();

// Only textContent is ever set, so names and answers stay text.
function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function send(name, text = "", trial = "") {
  return fetch(`/order${query}`, { method: "POST", body: JSON.stringify({ name, text, trial }) }).then((r) => r.ok, () => false);
}

// One after the other, or a late draft could follow its own note.
function sendNote(name) {
  const text = note.value, trial = note.trial;
  return notesSent = notesSent.then(() => send(name, text, trial));
}

function confirmed() {
  return [...byId("programs").querySelectorAll("input:checked")].map((box) => box.value);
}

function stopAsking(button) {
  clearTimeout(button.timer);
  button.classList.remove("asking");
  showButtons();
}

function showButtons() {
  for (const [name, button] of Object.entries(buttons)) {
    if (button.classList.contains("asking")) continue;  // it keeps the trial that it has named
    button.trial = state.targets?.[name] || "";
    button.textContent = `${button.label} ${button.trial}`.trim();
    button.disabled = !state.possible?.includes(name);
  }
  buttons.start.disabled ||= confirmed().length < state.programs.length;
  if (state.phase === "running") {
    buttons["cancel repeat"].hidden = !state.targets["cancel repeat"];
    buttons.repeat.hidden = !buttons["cancel repeat"].hidden;
  }
}

async function press(name, button) {
  button.blur();  // or the participant's space bar could press it
  if ("asks" in button.dataset && !button.classList.contains("asking")) {
    button.textContent = `Really ${button.label.toLowerCase()} ${button.trial}`.trim() + "?";
    button.classList.add("asking");
    button.askedAt = performance.now();
    button.timer = setTimeout(stopAsking, ASK_MS, button);
    return;
  }
  if (performance.now() - button.askedAt < DOUBLE_CLICK_MS) return;
  const trial = button.trial;
  stopAsking(button);
  if (name === "stop") await notesSent;
  await send(name, name === "start" ? confirmed().join("\n") : "", trial);
  // Someone who is in the middle of a note goes on typing, and those keys must not reach the participant's window.
  if (state.phase === "running" && !["focus", "stop"].includes(name) && !note.value) send("focus");
}

for (const [name, button] of Object.entries(buttons)) {
  button.label = button.textContent;
  button.addEventListener("click", () => press(name, button));
}
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.repeat && state.phase === "running") send("blank");
});
note.addEventListener("input", () => {
  note.trial = note.value ? note.trial ?? state.trial : undefined;
  sendNote("draft");
});
note.addEventListener("keydown", async (event) => {
  if (event.key !== "Enter" || event.isComposing || !note.value.trim()) return;
  const { value, trial } = note, isSaved = sendNote("note");
  Object.assign(note, { value: "", trial: undefined });
  if (!await isSaved) Object.assign(note, { value: value + note.value, trial });
});

function showPossession() {
  const lacks = !state.has_keyboard ? "You have the keyboard and the mouse" : !state.has_pointer ? "The pointer is not with the participant" : "";
  byId("possession").classList.toggle("taken", Boolean(lacks));
  byId("possession").firstChild.textContent = lacks ? `${lacks}, so their input does not count.` : "The participant has the keyboard and the mouse.";
}

function showStimulators() {
  const bar = byId("stimulators");
  bar.hidden = !state.stimulators || !["checklist", "running"].includes(state.phase);
  bar.classList.toggle("taken", Boolean(state.is_armed));
  bar.firstElementChild.textContent = state.stimulators || "";
}

function fillList(id, rows = []) {
  byId(id).replaceChildren(...rows.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
}

function child(parent, key, make) {
  const found = [...parent.children].find((node) => node.dataset.key === key) || parent.appendChild(make());
  found.dataset.key = key;
  return found;
}

function drawTrace(canvas, trace) {
  const rows = Math.min(trace.names.length, state.phase === "running" ? CHANNELS_WHILE_RUNNING : Infinity);
  canvas.style.minHeight = `${(rows + 1.3) * LABEL_EM}em`;
  const scale = devicePixelRatio, width = canvas.width = canvas.clientWidth * scale, height = canvas.height = canvas.clientHeight * scale;
  const pen = canvas.getContext("2d"), text = parseFloat(getComputedStyle(canvas).fontSize) * LABEL_EM * scale;
  const top = 1.3 * text, pitch = (height - top) / rows;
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
  head.replaceChildren(element("b", device.name, device.well ? "well" : "unwell"), element("span", about, "about"), element("span", state.phase === "preparing" ? device.problem : "", "problem"));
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
  fillList("quality", state.quality);
  showStimulators();
  if (state.phase === "ended" || !state.devices) return;
  byId("fraction").value = state.fraction;
  byId("alarms").replaceChildren(...state.alarms.map(([text, accepted]) => element("p", text, accepted ? "alarm accepted" : "alarm")));
  fillList("answers", state.answers);
  fillList("notes", state.notes);
  showChecklist();
  showCameras();
  byId("outcomes").replaceChildren(...state.outcomes.map(([text, isRefusal]) => element("p", text, isRefusal ? "refused" : "")));
  showButtons();
  showPossession();
  state.devices.forEach(showDevice);  // last, since the traces take the room that is left
  // A reloaded page takes up the note that was being typed.
  if (!note.isRestored && state.draft[0] && !note.value) [note.value, note.trial] = state.draft;
  note.isRestored = true;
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
