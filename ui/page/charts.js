// Draws the distributions of a stage's tasks, and the timeline of tasks on executors, as SVG. The
// server has already reduced the tasks to quantiles and bars (ui/server/shapes.h).

function histogram(counts, greatest, format) {
  const [width, height] = [240, 36];
  const step = width / counts.length;
  const most = Math.log1p(Math.max(...counts));
  const bars = counts.map((tasks, index) => {
    // On a linear scale, the one task that matters would vanish beside thousands.
    const top = tasks && Math.max((height * Math.log1p(tasks)) / most, 3);
    const [from, to] = [index, index + 1].map((edge) => format((greatest * edge) / counts.length));
    const box = { x: index * step, y: height - top, width: step - 1, height: top };
    return svg("rect", box, svg("title", {}, `${from} to ${to}: ${plural(tasks, "task")}`));
  });
  return svg("svg", { class: "histogram", width, height, role: "img" }, bars);
}

function distributions(all) {
  const rows = [
    ["Task time", all.duration, time],
    ...MEASURES.map(([title, field, format]) => [title, all[field], format]),
  ].filter(([, values], at) => values.quantiles.length && (at === 0 || values.quantiles[4] > 0));
  const quantile = (title, index) =>
    [title, ([, values, format]) => format(values.quantiles[index]), "number"];
  const chart = ([, values, format]) =>
    values.quantiles[4] > 0 && histogram(values.histogram, values.quantiles[4], format);
  return table(rows, [
    ["", ([name]) => name, "title"],
    ...["Least", "25%", "Median", "75%", "Greatest"].map(quantile),
    ["Tasks, from zero to the greatest", chart],
  ], "No task is complete, or its tasks are no longer kept.");
}

// Horizontal positions are percentages, so that the chart fits any window and its text keeps its size.
function timeline(data) {
  if (!data.executors.length) return note("There are no tasks to show.");
  const [laneHeight, labelHeight, top] = [14, 18, 20];
  const scale = 100 / (data.duration || 1);
  const draw = (bar, y) => {
    const what = bar.tasks > 1 ? plural(bar.tasks, "task") : `partition ${bar.partition}`;
    const box = {
      class: `${bar.state} shade${Math.abs(bar.stage) % 3}`,
      x: `${Math.min((bar.start - data.start) * scale, 99.7)}%`,
      y,
      width: `${Math.max(bar.duration * scale - 0.1, 0.3)}%`,
      height: laneHeight - 2,
    };
    const title = `Stage ${bar.stage}, ${what}: ${time(bar.duration)}, ${bar.state}`;
    return svg("rect", box, svg("title", {}, title));
  };
  let y = top;
  const rows = data.executors.map((executor) => {
    const label = svg("text", { x: 4, y: y + 13 }, `Executor ${executor.id}`);
    y += labelHeight;
    const bars = executor.lanes.map((lane, at) => lane.map((bar) => draw(bar, y + at * laneHeight)));
    y += executor.lanes.length * laneHeight + 2;
    return svg("g", {}, label, bars);
  });
  const ticks = [0, 1, 2, 3, 4].map((quarter) => {
    const x = `${25 * quarter}%`;
    const anchor = ["start", "middle", "middle", "middle", "end"][quarter];
    const label = quarter ? time((data.duration * quarter) / 4) : "0";
    return [
      svg("line", { x1: x, x2: x, y1: top - 6, y2: y }),
      svg("text", { x, y: 11, "text-anchor": anchor }, label),
    ];
  });
  return [
    svg("svg", { class: "timeline", width: "100%", height: y, role: "img" }, ticks, rows),
    data.omitted_executors > 0 && note(`${plural(data.omitted_executors, "more executor")} ran tasks.`),
  ];
}
