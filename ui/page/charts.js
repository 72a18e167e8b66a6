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
    ["Shuffle read", all.shuffle_read_bytes, size],
    ["Shuffle written", all.shuffle_written_bytes, size],
    ["Spilled", all.spilled_bytes, size],
  ].filter(([, values]) => values.quantiles.length);
  const quantile = (title, index) =>
    [title, ([, values, format]) => format(values.quantiles[index]), "number"];
  const chart = ([, values, format]) =>
    values.quantiles[4] > 0 && histogram(values.histogram, values.quantiles[4], format);
  return table(rows, [
    ["", ([name]) => name],
    ...["Least", "25%", "Median", "75%", "Greatest"].map(quantile),
    ["Tasks, from zero to the greatest", chart],
  ], "No task is complete, or its tasks are no longer kept.");
}

function timeline(data) {
  if (!data.executors.length) return note("There are no tasks to show.");
  const [left, right, laneHeight, top] = [96, 1090, 14, 22];
  const scale = (right - left) / (data.duration || 1);
  const draw = (bar, y) => {
    const what = bar.tasks > 1 ? plural(bar.tasks, "task") : `partition ${bar.partition}`;
    const box = {
      class: `${bar.state} shade${Math.abs(bar.stage) % 3}`,
      x: left + (bar.start - data.start) * scale,
      y,
      width: Math.max(bar.duration * scale - 0.7, 1),
      height: laneHeight - 2,
    };
    const title = `Stage ${bar.stage}, ${what}: ${time(bar.duration)}, ${bar.state}`;
    return svg("rect", box, svg("title", {}, title));
  };
  let y = top;
  const rows = data.executors.map((executor) => {
    const label = svg("text", { x: 0, y: y + 10 }, `Executor ${executor.id}`);
    const bars = executor.lanes.map((lane, at) => lane.map((bar) => draw(bar, y + at * laneHeight)));
    y += executor.lanes.length * laneHeight + 8;
    return svg("g", {}, label, bars);
  });
  const ticks = [0, 1, 2, 3, 4].map((quarter) => {
    const x = left + ((right - left) * quarter) / 4;
    const anchor = ["start", "middle", "middle", "middle", "end"][quarter];
    const label = quarter ? time((data.duration * quarter) / 4) : "0";
    return [
      svg("line", { x1: x, x2: x, y1: top - 6, y2: y }),
      svg("text", { x, y: 11, "text-anchor": anchor }, label),
    ];
  });
  return [
    svg("svg", { class: "timeline", viewBox: `0 0 ${right + 2} ${y}`, role: "img" }, ticks, rows),
    data.omitted_executors > 0 && note(`${plural(data.omitted_executors, "more executor")} ran tasks.`),
  ];
}
