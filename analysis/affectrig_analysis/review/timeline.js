// The stacked plots under one cursor. Times are on the run's clock, and the axis counts from the stimulus's onset.
"use strict";

const COLOURS = ["#6fa8dc", "#7bc496", "#e8a05c", "#c792ea", "#ff8a7a"];
const timeline = {start: 0, end: 1, time: 0, charts: []};

function shade(chart, window, colour, name) {
  if (!window) return;
  const {ctx, bbox} = chart, [from, to] = window.map(time => clamp(chart.valToPos(time, "x", true), bbox.left, bbox.left + bbox.width));
  ctx.fillStyle = colour;
  ctx.fillRect(from, bbox.top, to - from, bbox.height);
  Object.assign(ctx, {fillStyle: "#98a2ad", font: `${0.8 * rem() * devicePixelRatio}px system-ui`, textAlign: "left", textBaseline: "bottom"});
  if (name && ctx.measureText(name).width + 6 < to - from) ctx.fillText(name, from + 3, bbox.top + bbox.height);
}

function drawEvents(chart, withNames) {
  const {ctx, bbox} = chart;
  let free = 0;
  Object.assign(ctx, {font: `${0.85 * rem() * devicePixelRatio}px system-ui`, textAlign: "left", textBaseline: "top"});
  const shown = state.trial.events.filter(([time]) => time >= timeline.start && time <= timeline.end);
  for (const [n, [time, name]] of shown.entries()) {
    const x = chart.valToPos(time, "x", true), isStimulus = name.startsWith("stimulus");
    if (shown.length > 40 && !isStimulus) continue;
    ctx.fillStyle = isStimulus ? "#b6bfc9" : "#4a545f";
    ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
    const hidesNext = name === "offset" && chart.valToPos(shown[n + 1]?.[0], "x", true) < x + ctx.measureText(name).width + 12;
    if (withNames && x > free && !hidesNext) {
      ctx.fillStyle = "#b6bfc9";
      ctx.fillText(name, x + 4, bbox.top + 2);
      free = x + ctx.measureText(name).width + 12;
    }
  }
}

function drawPeak(chart, plot) {
  if (plot.peak == null || plot.peak < timeline.start || plot.peak > timeline.end || !plot.times.length) return;
  const values = plot.lines[0].values, {ctx} = chart, value = values[chart.valToIdx(plot.peak)] ?? values[chart.valToIdx(plot.peak) - 1];
  Object.assign(ctx, {strokeStyle: "#fff", lineWidth: 1.5 * devicePixelRatio});
  ctx.beginPath();
  ctx.arc(chart.valToPos(plot.peak, "x", true), chart.valToPos(value, "y", true), 0.35 * rem() * devicePixelRatio, 0, 7);
  ctx.stroke();
}

function lineStyle(plot, line, index) {
  const width = rem() / 13, points = {show: (chart, _, first, last) => last - first < chart.width / rem() && !plot.has_mean};
  if (plot.has_mean) return line.name === "mean" ? {stroke: "#fff", width: 2.5 * width, points} : {stroke: "#6fa8dc70", width, points};
  return {stroke: COLOURS[index % COLOURS.length], width, points};
}

// A plot without values needs a range too, or it would lose its axis and lie out of line with the others.
const yRange = (_, low, high) => (low === null ? [0, 1] : uPlot.rangeNum(low, high, 0.1, true));

// `plot` is null for the row with the time axis and the events' names.
function addChart(plot, height) {
  const unit = rem(), box = element("div", "", {className: plot ? "plot" : "plot axis"}), lines = plot?.lines ?? [];
  const axis = {stroke: "#98a2ad", font: `${0.85 * unit}px system-ui`, ticks: {show: false}, grid: {show: false}, gap: 2};
  const zero = state.trial.zero, label = value => Number(value.toPrecision(6)).toString().replace("-", "−");
  const splits = (_, __, low, high, step) => {
    const first = Math.ceil((low - zero) / step);
    return Array.from({length: Math.floor((high - zero) / step) - first + 1}, (_, n) => zero + (first + n) * step);
  };
  if (plot) {
    const title = element("h2", plot.title);
    if (lines.length > 1 && !plot.has_mean) {
      lines.forEach((line, n) => (title.appendChild(element("span", line.name)).style.color = COLOURS[n % COLOURS.length]));
    }
    box.append(title);
  }
  $("plots").append(box);
  const options = {
    width: $("plots").clientWidth,
    height,
    padding: [plot ? 0.6 * unit : 0, 0.8 * unit, plot ? 0.4 * unit : 0, 0],
    legend: {show: false},
    cursor: {show: false},
    scales: {x: {time: false, range: () => [timeline.start, timeline.end]}, y: {range: plot?.range ?? yRange}},
    axes: [
      {...axis, show: !plot, side: 0, size: 1.3 * unit, space: 6 * unit, splits, values: (_, at) => at.map(time => `${label(+(time - zero).toFixed(6))} s`)},
      {...axis, size: 4.6 * unit, space: 1.6 * unit, values: (_, at) => at.map(value => (plot?.times.length ? label(value) : ""))},
    ],
    series: [{}, ...(lines.length ? lines.map((line, n) => lineStyle(plot, line, n)) : [{}])],
    hooks: {
      drawAxes: [chart => {
        chart.ctx.save();
        shade(chart, plot?.baseline, "#ffffff14", plot?.isMeasure && "baseline");
        shade(chart, plot?.window, "#6fa8dc24", plot?.isMeasure && "window");
        drawEvents(chart, !plot);
        chart.ctx.restore();
      }],
      draw: [chart => plot && drawPeak(chart, plot)],
      ready: [placeCursor],
    },
  };
  const data = plot?.times.length ? [plot.times, ...lines.map(line => line.values)] : [[timeline.start, timeline.end], [null, null]];
  timeline.charts.push(new uPlot(options, data, box));
}

function drawPlots(plots) {
  const scrolled = $("plots").scrollTop, top = 2.7 * rem();
  for (const chart of timeline.charts.splice(0)) chart.destroy();
  $("plots").replaceChildren();
  addChart(null, top);
  const height = Math.floor(clamp(($("plots").clientHeight - top - 2) / plots.length, 4.6 * rem(), 22 * rem()));
  for (const plot of plots) addChart(plot, height);
  $("plots").scrollTop = scrolled;
}

function plotArea() {
  return timeline.charts[0].over.getBoundingClientRect();
}

function placeCursor() {
  if (!timeline.charts.length) return;
  const share = (timeline.time - timeline.start) / (timeline.end - timeline.start), area = plotArea();
  $("cursor").hidden = share < 0 || share > 1;
  $("cursor").style.left = `${area.left - $("timeline").getBoundingClientRect().left + share * area.width}px`;
  $("time").textContent = `${(timeline.time - state.trial.zero).toFixed(3).replace("-", "−")} s`;
}

function timeAt(event) {
  const area = plotArea();
  return timeline.start + clamp((event.clientX - area.left) / area.width, 0, 1) * (timeline.end - timeline.start);
}
