// Draws the ledger over time, and the curve of each finding, with uPlot.
(() => {
  const { element, amount } = caulk;
  const MINUTE = 60, HOUR = 3600, DAY = 86400;
  // A limit further above the memory than this would flatten the chart, so it is only named.
  const LIMIT_REACH = 4;

  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const font = (ratio = 1) => `${12 * ratio}px ${getComputedStyle(document.body).fontFamily}`;
  const iso = (x) => new Date(x * 1000).toISOString();
  const powersOfTwo = Array.from({ length: 50 }, (_, i) => 2 ** i);
  const wholeSteps = Array.from({ length: 12 }, (_, i) => [1, 2, 5].map((n) => n * 10 ** i)).flat();
  const timeSteps = [
    [1, [1, 2, 5, 10, 15, 30]], [MINUTE, [1, 2, 5, 10, 15, 30]], [HOUR, [1, 2, 3, 6, 12]], [DAY, [1, 2, 4, 7, 14, 28, 91, 364, 1820]],
  ].flatMap(([unit, counts]) => counts.map((n) => n * unit));

  function elapsed(seconds) {
    const whole = Math.round(seconds);
    const pieces = [[whole / DAY, "d"], [(whole % DAY) / HOUR, "h"], [(whole % HOUR) / MINUTE, "min"], [whole % MINUTE, "s"]];
    return pieces.filter(([n]) => n >= 1).slice(0, 2).map(([n, unit]) => `${Math.floor(n)} ${unit}`).join(" ") || "0";
  }

  function clockTick(x, step) {
    const day = new Date(x * 1000).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: step > 28 * DAY ? "2-digit" : undefined, timeZone: "UTC" });
    return step >= DAY || x % DAY === 0 ? day : iso(x).slice(11, step < MINUTE ? 19 : 16);
  }

  const axes = {
    time: { steps: timeSteps, tick: clockTick, name: (x) => `${iso(x).slice(0, 19).replace("T", " ")} UTC` },
    elapsed: { steps: timeSteps, tick: elapsed, name: (x) => `after ${elapsed(x)}` },
    snapshot: { steps: wholeSteps, tick: (x) => `#${x}`, name: (x) => `snapshot ${Math.round(x)}` },
  };

  // plot draws a chart that zooms, and reads out its values, by mouse and by keyboard.
  function plot(figure, { title, axis, unit, height, data, series, bands, home, top, overlay, describe, buttons = {} }) {
    const node = figure.querySelector(".plot");
    const tip = element("div", "tip");
    tip.setAttribute("aria-live", "polite");
    const xs = data[0], whole = [xs[0], xs.at(-1)];
    const style = { stroke: () => colour("faint"), font: font(), ticks: { show: false }, grid: { stroke: () => colour("grid"), width: 1 } };

    function showTip(u) {
      const lines = u.cursor.idx == null || u.cursor.left < 0 ? [] : describe(u.cursor.idx);
      tip.hidden = lines.length === 0;
      if (tip.hidden) return;
      tip.replaceChildren(element("b", "", axes[axis].name(xs[u.cursor.idx])), ...lines.map(([label, value, part]) =>
        element("div", part ? `part-${part}` : "", element("span", "", ...(part ? [element("i", "swatch")] : []), label), value)));
      const x = u.over.offsetLeft + u.cursor.left;
      tip.style.left = `${Math.max(0, x > node.clientWidth / 2 ? x - tip.offsetWidth - 12 : Math.min(x + 12, node.clientWidth - tip.offsetWidth))}px`;
    }

    const u = new uPlot({
      width: node.clientWidth, height, series: [{}, ...series], bands,
      padding: [overlay ? 22 : 10, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, bind: { dblclick: () => () => show(...home) } },
      scales: { x: { time: false, min: home[0], max: home[1] }, y: { range: (u, _, max) => [0, 1.12 * (top?.(max, u) ?? max) || 1] } },
      axes: [
        { ...style, size: 28, space: 84, incrs: axes[axis].steps, values: (u, ticks, _, __, step) => ticks.map((x) => axes[axis].tick(x, step)) },
        { ...style, size: 66, space: 36, incrs: unit === "bytes" ? powersOfTwo : wholeSteps, values: (u, ticks) => ticks.map((y) => (y ? amount(unit, y, 2) : "0")) },
      ],
      hooks: {
        draw: [(u) => { overlay?.(u); node.dataset.span = u.scales.x.max - u.scales.x.min; }],
        setCursor: [showTip],
      },
    }, data, node);
    tip.hidden = true;
    node.append(tip);

    function show(min, max) {
      const span = Math.min(Math.max(max - min, 1), whole[1] - whole[0]);
      min = Math.max(whole[0], Math.min(min, whole[1] - span));
      u.batch(() => u.setScale("x", { min, max: min + span }));
    }
    const pointAt = (i) => u.setCursor({ left: Math.max(0, u.valToPos(xs[i], "x")), top: 10 });
    function zoom(factor) {
      const { min, max } = u.scales.x, at = u.cursor.idx;
      const centre = at == null ? (min + max) / 2 : Math.max(min, Math.min(max, xs[at]));
      show(centre - (centre - min) * factor, centre + (max - centre) * factor);
      if (at != null) pointAt(at);
    }
    // move takes the cursor a step of at least one point, and the view along with it.
    function move(direction) {
      const { min, max } = u.scales.x, at = u.cursor.idx;
      let i = u.valToIdx(direction > 0 ? min : max);
      if (at != null) {
        const further = u.valToIdx(xs[at] + (direction * (max - min)) / 50);
        i = Math.max(0, Math.min(xs.length - 1, further === at ? at + direction : further));
      }
      const beyond = Math.max(0, xs[i] - max) + Math.min(0, xs[i] - min);
      if (beyond) show(min + beyond, max + beyond);
      pointAt(i);
    }
    const zoomIn = () => zoom(0.5), zoomOut = () => zoom(2), reset = () => show(...home);
    caulk.onKeys(node, { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: reset, Escape: reset, ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
    node.addEventListener("blur", () => u.setCursor({ left: -10, top: -10 }));

    const button = (text, action, label = text) => {
      const made = element("button", "", text);
      made.setAttribute("aria-label", label);
      made.addEventListener("click", action);
      return made;
    };
    figure.prepend(element("div", "toolbar", element("span", "hint", title),
      ...Object.entries(buttons).map(([text, range]) => button(text, () => show(...range))),
      button("+", zoomIn, "Zoom in"), button("−", zoomOut, "Zoom out"), button("Reset", reset)));
    caulk.onWidth(node, (width) => {
      u.setCursor({ left: -10, top: -10 });
      u.setSize({ width, height });
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => u.redraw(false, true));
  }

  // pen draws labelled lines over a chart.
  function pen(u) {
    const { ctx, bbox } = u, ratio = uPlot.pxRatio, taken = [];
    const line = (ink, dash, ...ends) => {
      ctx.strokeStyle = colour(ink);
      ctx.lineWidth = 1.5 * ratio;
      ctx.setLineDash(dash.map((n) => n * ratio));
      ctx.beginPath();
      ctx.moveTo(ends[0], ends[1]);
      ctx.lineTo(ends[2], ends[3]);
      ctx.stroke();
      ctx.setLineDash([]);
    };
    const label = (ink, text, x, y, align) => {
      Object.assign(ctx, { font: font(ratio), textAlign: align, textBaseline: "bottom", lineJoin: "round" });
      Object.assign(ctx, { lineWidth: 3 * ratio, strokeStyle: colour("card"), fillStyle: colour(ink) });
      ctx.strokeText(text, x, y);
      ctx.fillText(text, x, y);
    };
    return {
      level(value, text) {
        const y = u.valToPos(value, "y", true);
        if (y < bbox.top) return label("red", `↑ ${text}`, bbox.left + 4 * ratio, bbox.top + 14 * ratio, "left");
        line("red", [6, 4], bbox.left, y, bbox.left + bbox.width, y);
        label("red", text, bbox.left + 4 * ratio, y - 3 * ratio, "left");
      },
      underline(from, to) {
        const [left, right] = [from, to].map((x) => Math.max(bbox.left, Math.min(bbox.left + bbox.width, u.valToPos(x, "x", true))));
        line("text", [], left, bbox.top + bbox.height + 2 * ratio, right, bbox.top + bbox.height + 2 * ratio);
      },
      // A moment is labelled above the chart, unless an earlier label is in the way.
      moment(at, text, ink, dash) {
        if (at < u.scales.x.min || at > u.scales.x.max) return;
        const x = u.valToPos(at, "x", true);
        line(ink, dash, x, bbox.top, x, bbox.top + bbox.height);
        ctx.font = font(ratio);
        const half = ctx.measureText(text).width / 2 + 2 * ratio, centre = Math.min(x, ctx.canvas.width - half);
        if (taken.some(([left, right]) => centre + half > left && centre - half < right)) return;
        taken.push([centre - half, centre + half]);
        label(ink, text, centre, bbox.top - 3 * ratio, "center");
      },
    };
  }

  // layOut gives one row for each position, with a gap between runs, and then the forecast.
  function layOut({ runs, forecast = [] }) {
    const rows = [], span = runs.at(-1).x.at(-1) - runs[0].x[0];
    runs.forEach((run, n) => {
      run.x.forEach((x, i) => rows.push({ x, bytes: run.bytes[i] }));
      const room = (runs[n + 1]?.x[0] ?? Infinity) - run.x.at(-1);
      // A run of one snapshot needs a width to be seen.
      if (run.x.length === 1) rows.push({ x: run.x[0] + Math.min(span / 100, room / 3), bytes: run.bytes[0] });
      if (room < Infinity) rows.push({ x: run.x.at(-1) + room / 2 });
    });
    for (const point of forecast) {
      if (point.x > rows.at(-1).x) rows.push({ x: point.x });
      rows.at(-1).forecast = point;
    }
    return rows;
  }

  function timeline(figure, t) {
    const rows = layOut(t), kills = t.kills ?? [], sum = (values) => values.reduce((a, b) => a + b, 0);
    const start = rows[0].x, now = rows.findLast((row) => row.bytes).x;
    for (const kill of kills) if (kill > rows.at(-1).x) rows.push({ x: kill });
    const end = rows.at(-1).x;
    // The forecast may not squeeze what was measured into less than half of the chart.
    const home = [start, t.forecast ? Math.min(end, now + (now - start)) : end];
    // Each area is filled down to zero, so the highest is drawn first.
    const stack = t.parts.map((part, i) => ({ ...part, i })).reverse();
    const data = [rows.map((row) => row.x), ...stack.map(({ i }) => rows.map((row) => (row.bytes ? sum(row.bytes.slice(0, i + 1)) : null)))];
    const series = stack.map(({ key }) => ({ fill: () => colour(key), stroke: () => colour(key), width: 0, points: { show: false } }));
    const bands = [];
    if (t.forecast) {
      const edge = { stroke: "transparent", points: { show: false } };
      series.push(edge, { ...edge }, { stroke: () => colour("text"), width: 1.5, dash: [5, 4], points: { show: false } });
      data.push(...["high", "low", "value"].map((key) => rows.map((row) => row.forecast?.[key] ?? null)));
      bands.push({ series: [stack.length + 1, stack.length + 2], fill: () => colour("band") });
    }
    const bytes = (value) => amount("bytes", value);
    plot(figure, {
      title: t.axis === "time" ? "Memory by part, times in UTC" : "Memory by part",
      axis: t.axis, unit: "bytes", height: 300, data, series, bands, home,
      buttons: end > home[1] ? { "To the limit": [start, end] } : {},
      top: (max) => (t.limit <= LIMIT_REACH * max ? Math.max(max, t.limit) : max),
      overlay(u) {
        u.ctx.save();
        const draw = pen(u), judged = t.runs.find((run) => run.judged);
        if (t.rollout) draw.moment(t.rollout, "rollout", "accent", []);
        kills.forEach((at) => draw.moment(at, "OOM kill", "red", []));
        if (t.forecast) draw.moment(now, "last snapshot", "faint", [2, 3]);
        t.runs.slice(1).forEach((run) => draw.moment(run.x[0], "restart", "faint", [2, 3]));
        if (judged && t.runs.length > 1) draw.underline(judged.x[0], judged.x.at(-1));
        if (t.limit) draw.level(t.limit, `limit ${bytes(t.limit)}`);
        u.ctx.restore();
      },
      describe(at) {
        const { bytes: parts, forecast } = rows[at];
        if (!parts) return forecast ? [["forecast", bytes(forecast.value)], ["range", `${bytes(forecast.low)} to ${bytes(forecast.high)}`]] : [];
        return [...stack.filter(({ i }) => parts[i] > 0).map(({ label, key, i }) => [label, bytes(parts[i]), key]), ["total", bytes(sum(parts))]];
      },
    });
  }

  function curve(figure, { name, unit, axis, x, y }) {
    plot(figure, {
      title: name, axis, unit, height: 170, data: [x, y], home: [x[0], x.at(-1)],
      series: [{ stroke: () => colour("accent"), fill: () => colour("wash"), width: 2, points: { fill: () => colour("card") } }],
      describe: (at) => [[name, amount(unit, y[at])]],
    });
  }

  // pair draws two runs from their starts, each at its own positions.
  function pair(figure, curves) {
    const [{ name, unit, axis }] = curves, data = uPlot.join(curves.map(({ x, y }) => [x, y]));
    const line = (ink, dash) => ({ stroke: () => colour(ink), width: 2, dash, spanGaps: true, points: { show: false } });
    plot(figure, {
      title: name, axis, unit, height: 300, data, home: [data[0][0], data[0].at(-1)],
      series: [line("red", [6, 4]), line("accent", [])],
      describe: (at) => ["before", "after"].flatMap((side, i) => (data[i + 1][at] == null ? [] : [[side, amount(unit, data[i + 1][at])]])),
    });
  }

  if (caulk.charts.pair) pair(document.getElementById("pair"), caulk.charts.pair);
  if (caulk.charts.timeline) timeline(document.getElementById("timeline"), caulk.charts.timeline);
  document.querySelectorAll("[data-curve]").forEach((figure) => curve(figure, caulk.charts.curves[figure.dataset.curve]));
})();
