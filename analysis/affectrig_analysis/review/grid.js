// The overview: a row for each session, and a cell for each trial. Only the visible part is drawn.
"use strict";

const MARKS = {
  outlier: ["○", "outlier for this person"],
  rejected: ["✕", "rejected by a rule, or no value"],
  excluded: ["■", "excluded by you"],
  channel: ["▪", "a channel excluded"],
  kept: ["✓", "kept by you"],
  unscored: ["–", "not analysed at the last scoring"],
};
const grid = {rows: [], scale: [], columns: 1, row: 0, column: 0};

function cellColour(value) {
  if (value === null || !grid.scale.length) return "#2a313a";
  const [low, middle, high] = grid.scale, reach = Math.max(high - middle, middle - low) || 1;
  const share = clamp((value - middle) / reach, -1, 1), end = share < 0 ? [58, 134, 214] : [232, 128, 56];
  return `rgb(${[96, 104, 114].map((grey, n) => Math.round(grey + Math.abs(share) * (end[n] - grey)))})`;
}

function drawCell(context, x, y, width, height, value, mark) {
  context.fillStyle = mark === "excluded" ? "#14181d" : cellColour(value);
  context.fillRect(x, y, width - 1, height - 1);
  if (!mark) return;
  context.fillStyle = mark === "rejected" || mark === "excluded" ? "#ff8a7a" : "#fff";
  context.font = `bold ${0.8 * Math.min(width, height)}px sans-serif`;
  Object.assign(context, {textAlign: "center", textBaseline: "middle"});
  context.fillText(MARKS[mark][0], x + width / 2, y + height / 2);
}

function rowName(row) {
  return grid.hasVisits ? `${row.participant}, visit ${row.session}` : row.participant;
}

function gridLayout() {
  const unit = rem(), box = $("rows"), top = 1.5 * unit;
  const left = (clamp(Math.max(...grid.rows.map(row => rowName(row).length)), 2, 24) * 0.62 + 1) * unit;
  const width = clamp(Math.floor((box.clientWidth - left) / grid.columns), 0.8 * unit, 4 * unit);
  const height = clamp(Math.floor((box.clientHeight - top) / grid.rows.length), 1.25 * unit, 2.6 * unit);
  return {unit, box, top, left, width, height};
}

function drawGrid() {
  if (state.view !== "overview") return;
  const {unit, box, top, left, width, height} = gridLayout(), canvas = $("grid"), context = canvas.getContext("2d");
  Object.assign($("extent").style, {width: `${left + grid.columns * width}px`, height: `${top + grid.rows.length * height}px`});
  const [across, down] = [Math.min(box.clientWidth, $("extent").offsetWidth), Math.min(box.clientHeight, $("extent").offsetHeight)];
  Object.assign(canvas, {width: across * devicePixelRatio, height: down * devicePixelRatio});
  Object.assign(canvas.style, {width: `${across}px`, height: `${down}px`});
  context.scale(devicePixelRatio, devicePixelRatio);
  const xOf = trial => left + (trial - 1) * width - box.scrollLeft, yOf = row => top + row * height - box.scrollTop;
  const first = Math.floor(box.scrollTop / height), visible = grid.rows.slice(first, first + Math.ceil(down / height) + 1);
  visible.forEach((row, n) => {
    for (const [trial, , value, mark] of row.cells) {
      if (xOf(trial) > -width && xOf(trial) < across) drawCell(context, xOf(trial), yOf(first + n), width, height, value, mark);
    }
  });
  const chosen = grid.rows[grid.row]?.cells[grid.column];
  Object.assign(context, {strokeStyle: "#f0c674", lineWidth: 0.15 * unit, fillStyle: "#14181d"});
  if (chosen) context.strokeRect(xOf(chosen[0]), yOf(grid.row), width - 1, height - 1);
  context.fillRect(0, 0, left - 2, down);
  Object.assign(context, {fillStyle: "#b6bfc9", font: `${unit}px system-ui`, textAlign: "left", textBaseline: "middle"});
  visible.forEach((row, n) => context.fillText(rowName(row), 0, yOf(first + n + 0.5), left - unit / 2));
  context.fillStyle = "#14181d";
  context.fillRect(0, 0, across, top - 2);
  Object.assign(context, {fillStyle: "#98a2ad", textAlign: "center"});
  const step = width > 2.2 * unit ? 1 : 5;
  for (let trial = step; trial <= grid.columns; trial += step) {
    if (xOf(trial) >= left) context.fillText(trial, xOf(trial + 0.5), top / 2);
  }
}

function drawLegend() {
  const swatch = (values, mark) => {
    const canvas = element("canvas", "", {width: 48 * values.length, height: 48});
    values.forEach((value, n) => drawCell(canvas.getContext("2d"), 48 * n, 0, 49, 49, value, mark));
    return canvas;
  };
  const item = (...parts) => {
    const span = element("span");
    span.append(...parts);
    return span;
  };
  const [low, middle, high] = grid.scale, unit = state.choice.unit;
  const steps = [low, (low + middle) / 2, middle, (middle + high) / 2, high];
  const scale = grid.scale.length ? [item(rounded(low), swatch(steps, ""), `${rounded(high)} ${unit}`)] : [];
  const hasEmptyCell = grid.rows.some(row => row.cells.some(([, , value, mark]) => value === null && !mark));
  if (state.choice.measure && hasEmptyCell) scale.push(item(swatch([null], ""), "does not apply"));
  $("legend").replaceChildren(...scale, ...Object.entries(MARKS).map(([mark, [, meaning]]) => item(swatch([null], mark), meaning)));
}

const loadGrid = latestOnly(async () => {
  Object.assign(grid, await ask("grid", state.choice));
  grid.columns = Math.max(1, ...grid.rows.map(row => Math.max(...row.cells.map(cell => cell[0]))));
  grid.hasVisits = grid.rows.some(row => row.session > 1);
  drawLegend();
  selectCell(grid.row, grid.column);
});

function describeCell(row, [trial, , value, mark]) {
  const parts = [value === null ? "" : `${rounded(value)} ${state.choice.unit}`.trim(), MARKS[mark]?.[1]].filter(Boolean);
  $("pointed").textContent = `${rowName(row)}, trial ${trial}${parts.length ? ": " : ""}${parts.join(", ")}`;
}

function selectCell(row, column, reveal = false) {
  grid.row = clamp(row, 0, grid.rows.length - 1);
  const cells = grid.rows[grid.row]?.cells ?? [], cell = cells[grid.column = clamp(column, 0, cells.length - 1)];
  if (reveal && cell && state.view === "overview") {
    const {box, top, left, width, height} = gridLayout();
    box.scrollTop = clamp(box.scrollTop, top + (grid.row + 1) * height - box.clientHeight, grid.row * height);
    box.scrollLeft = clamp(box.scrollLeft, left + cell[0] * width - box.clientWidth, (cell[0] - 1) * width);
    describeCell(grid.rows[grid.row], cell);
  }
  drawGrid();
}

function selectedKey() {
  const row = grid.rows[grid.row], [trial, attempt] = row.cells[grid.column];
  return {participant: row.participant, session: row.session, block: state.choice.block, trial, attempt};
}

// Moves to the next or the previous trial, across sessions.
function stepSelection(step) {
  const column = grid.column + step, row = grid.row + step;
  if (grid.rows[grid.row].cells[column]) selectCell(grid.row, column);
  else if (grid.rows[row]) selectCell(row, step > 0 ? 0 : Infinity);
}

function cellAt(event) {
  const {box, top, left, width, height} = gridLayout();
  const row = Math.floor((event.offsetY + box.scrollTop - top) / height);
  const trial = Math.floor((event.offsetX + box.scrollLeft - left) / width) + 1;
  const column = grid.rows[row]?.cells.findIndex(cell => cell[0] === trial) ?? -1;
  return column < 0 || event.offsetX < left || event.offsetY < top ? null : [row, column];
}
