// One run: a lane for each node, and the story, log and states at a chosen instant.

const COLOURS = { leader: "#8250df", candidate: "#d4a72c", starting: "#d4a72c", unready: "#c69074", broken: "#e5484d", paused: "#8b949e", down: "#8b949e44" };
const [LANE, TOP, SHOWN_ROWS] = [22, 40, 400];
/** @type {(role: string) => string} */
const colourOf = (role) => COLOURS[role] ?? (role === "client" ? "#7fb8d8" : "#3fa37a");

/** Maps times to 0..1, and gives a long idle stretch little more room than a short one. @type {(run: any) => any} */
const scaleOf = (run) => {
  const changes = [...run.happenings, ...run.lanes.flatMap((lane) => lane.roles)].map(([at]) => at);
  const times = [...new Set([0, run.end, ...changes])].sort((a, b) => a - b);
  let total = 0;
  const knots = times.map((time, index) => [time, (total += index && Math.log1p(Math.min(time - times[index - 1], 600) / 0.3))]);
  const forward = knots.map(([time, place]) => [time, place / (total || 1)]);
  const along = (pairs) => (from) => {
    const index = Math.max(0, lastAt(pairs, from));
    const [[a, x], [b, y]] = [pairs[index], pairs[index + 1] ?? pairs[index]];
    return b > a ? x + ((y - x) * (Math.max(from, a) - a)) / (b - a) : x;
  };
  return { times, place: along(forward), time: along(forward.map(([time, place]) => [place, time])) };
};

/** @type {(run: any, scale: any, lanes: any[], width: number) => SVGElement} */
const drawLanes = (run, scale, lanes, width) => {
  const [x, height] = [(time) => 8 + scale.place(time) * (width - 16), TOP + lanes.length * LANE];
  const rowOf = new Map(lanes.map((lane, row) => [lane.handle, TOP + row * LANE]));
  const bars = lanes.flatMap((lane) => lane.roles.map(([at, role], index) => role !== "absent" && svg("rect",
    { x: x(at), y: rowOf.get(lane.handle) + 3, width: Math.max(1, x(lane.roles[index + 1]?.[0] ?? run.end) - x(at)), height: LANE - 6, fill: colourOf(role) },
    svg("title", {}, `${lane.handle}: ${role} from ${clock(at)}`))));
  const idle = scale.times.map((time, index) => {
    const before = scale.times[index - 1];
    return time - before >= 600 && [
      svg("rect", { x: x(before) + 2, y: TOP, width: Math.max(0, x(time) - x(before) - 4), height: height - TOP, fill: "var(--paper)", opacity: 0.55 }),
      svg("text", { x: (x(before) + x(time)) / 2, y: TOP - 4, "text-anchor": "middle", class: "dim" }, `${clock(Math.round((time - before) / 60) * 60)} pass`)];
  });
  let free = -1;
  const ticks = scale.times.map((time) => x(time) > free && x(time) < width - 70 && (free = x(time) + 110) && svg("text", { x: x(time), y: 12, class: "dim" }, clock(+time.toFixed(1))));
  const marks = run.happenings.map(([at, node, sort, text, isCause]) => {
    const title = svg("title", {}, `${clock(at)} ${node ?? ""} ${text}`);
    const stroke = { Step: "var(--dim)", Broke: "var(--bad)", Healed: "var(--good)" }[sort];
    if (stroke) return svg("g", {}, title, svg("line", { x1: x(at), x2: x(at), y1: 20, y2: height, stroke, "stroke-width": sort === "Step" ? 0.7 : 2 }),
      svg("circle", { cx: x(at), cy: 21, r: 4, fill: isCause && sort === "Step" ? "var(--cause)" : stroke }));
    return rowOf.has(node) && svg("circle", { cx: x(at), cy: rowOf.get(node) + LANE / 2, r: isCause ? 5.5 : 1.8, fill: isCause ? "#f2b13d" : "var(--ink)", stroke: isCause ? "#000" : "none" }, title);
  });
  return svg("svg", { width, height, role: "img", "aria-label": "Each node's role over time" }, bars, idle, ticks, marks);
};

/** The rows nearest to an instant. @type {(box: HTMLElement, rows: any[][], now: number, choose: (time: number) => void) => void} */
const listRows = (box, rows, now, choose) => {
  const current = lastAt(rows, now);
  const first = Math.max(0, current - SHOWN_ROWS / 2);
  box.replaceChildren(...rows.slice(first, first + SHOWN_ROWS).map(([at, node, sort, text, isCause], index) => html("div",
    { class: `row ${isCause ? "cause" : ""} ${first + index === current ? "now" : ""}`, click: () => choose(at) },
    html("span", {}, clock(at)), html("span", { class: sort }, sort === "Broke" ? "" : node && `${node} `, sort.startsWith("[") && `${sort} `, text))));
  box.scrollTop = (box.querySelector(".now")?.offsetTop ?? 0) - box.clientHeight / 2;
};

/** @type {(main: HTMLElement, run: any, hasIndex: boolean) => void} */
const showTimeline = (main, run, hasIndex) => {
  run.happenings.sort((a, b) => a[0] - b[0]);
  const scale = scaleOf(run);
  const opened = new Set();
  const broke = run.happenings.find(([, , sort]) => sort === "Broke");
  let [now, zoom, width] = [broke?.[0] ?? 0, 1, 0];
  opened.add(broke?.[1]);
  const cursor = svg("line", { y1: 14, y2: "100%", stroke: "var(--link)", "stroke-width": 2, "stroke-dasharray": "4 3" });
  const box = (label) => html("div", { class: "rows", tabindex: 0, "aria-label": label });
  const [chart, story, log, states, instant] = [html("div", { class: "chart" }), box("Story"), box("Log"), html("div"), html("span")];
  const nodes = html("input", { placeholder: "s1, s2", size: 12, input: () => draw() });
  const search = html("input", { type: "search", input: () => choose(now) });
  const onlyCauses = html("input", { type: "checkbox", change: () => choose(now) });
  const isWanted = (node) => !node || !nodes.value.trim() || nodes.value.split(/[\s,]+/).some((part) => part && node.includes(part));
  const matching = (rows) => rows.filter(([, node, , text]) => isWanted(node) && text.toLowerCase().includes(search.value.toLowerCase()));
  const told = () => matching(run.happenings).filter((row) => row[4] || !onlyCauses.checked);

  const stateView = (lane) => {
    const [role, state] = [lane.roles[lastAt(lane.roles, now)]?.[1] ?? "absent", lane.states[lastAt(lane.states, now)]];
    const body = html("div", { class: "state" });
    const show = () => state && body.replaceChildren(html("p", { class: "dim" }, `as of ${clock(state[0])}`), valueView(Object.fromEntries(state[1].map((index) => run.fields[index]))));
    const toggle = ({ target }) => (target.open ? opened.add(lane.handle) && show() : opened.delete(lane.handle));
    if (opened.has(lane.handle)) show();
    return role !== "absent" && html("details", { open: opened.has(lane.handle), toggle }, html("summary", {}, `${lane.handle}: ${role}`), body);
  };
  const choose = (time) => {
    now = time;
    const x = 8 + scale.place(now) * (width - 16);
    fill(cursor, { x1: x, x2: x }, []);
    if (x < chart.scrollLeft || x > chart.scrollLeft + chart.clientWidth - 120) chart.scrollLeft = x - chart.clientWidth / 2;
    instant.textContent = `State at ${clock(now)}`;
    listRows(story, told(), now, choose);
    listRows(log, matching(run.log), now, choose);
    states.replaceChildren(...run.lanes.filter((lane) => isWanted(lane.handle)).map(stateView).filter(Boolean));
  };
  const draw = () => {
    const lanes = run.lanes.filter((lane) => isWanted(lane.handle));
    const labelWidth = 16 + 7 * Math.max(2, ...lanes.map((lane) => lane.handle.length));
    width = Math.max(300, chart.clientWidth - labelWidth - 18) * zoom;
    const labels = lanes.map((lane, row) => svg("text", { x: 8, y: TOP + row * LANE + 15 }, lane.handle));
    const click = (event) => choose(scale.time((event.clientX - event.currentTarget.getBoundingClientRect().left - 8) / (width - 16)));
    chart.replaceChildren(svg("svg", { class: "labels", width: labelWidth, height: TOP + lanes.length * LANE }, labels), fill(drawLanes(run, scale, lanes, width), { click }, [cursor]));
    choose(now);
  };
  const scaleBy = (factor) => () => ((zoom = Math.min(64, Math.max(1, zoom * factor))), draw());
  const keys = {
    ArrowRight: () => choose(told().find(([at]) => at > now)?.[0] ?? now),
    ArrowLeft: () => choose(told().findLast(([at]) => at < now)?.[0] ?? now),
    "+": scaleBy(2), "-": scaleBy(0.5), "/": () => search.focus(),
  };
  document.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("input:not([type=checkbox])")) return;
    event.preventDefault();
    keys[event.key]();
  };
  window.onresize = draw;

  const roles = [...new Set(run.lanes.flatMap((lane) => lane.roles.map(([, role]) => role)))].filter((role) => role !== "absent");
  const key = (colour, text) => html("span", { class: "dim" }, html("span", { class: "swatch", style: `background: ${colour}` }), text);
  document.title = run.title;
  fill(main, {}, [
    hasIndex && html("a", { href: "#" }, "All scenarios"),
    html("h1", {}, run.title, ": ", html("span", { class: run.outcome === "pass" ? "good" : "bad" }, run.outcome)),
    html("p", { class: "dim" }, run.summary), run.assumes.map((text) => html("p", { class: "dim" }, `Assumes: ${text}`)),
    [broke?.[3], run.trouble].map((text) => text && html("p", { class: "bad" }, text)),
    html("div", { class: "tools" },
      html("button", { click: keys.ArrowLeft }, "← Earlier"), html("button", { click: keys.ArrowRight }, "Later →"),
      html("button", { click: keys["+"] }, "+ Zoom in"), html("button", { click: keys["-"] }, "− Zoom out"),
      html("label", {}, "Nodes ", nodes), html("label", {}, "Search (/) ", search), html("label", {}, onlyCauses, " Only the causes")),
    chart, html("div", { class: "tools" }, roles.map((role) => key(colourOf(role), role)), broke && key("#f2b13d", "cause of the failure")),
    run.is_cut && html("p", { class: "dim" }, "The run is long, so only the lines nearest to its first violation are here. Use replay --log for all."),
    html("div", { class: "columns" }, html("section", {}, html("h2", {}, "Story"), story), html("section", {}, html("h2", {}, "Log"), log)),
    html("h2", {}, instant), run.is_sampled && html("p", { class: "dim" }, "States are sampled. Use replay --state-at for an exact one."), states,
  ]);
  draw();
};
