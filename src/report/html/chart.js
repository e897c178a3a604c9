// A run's chart: a lane for each node, with its roles and what happened to it.

const COLOURS = { leader: "#8250df", candidate: "#d4a72c", starting: "#d4a72c", unready: "#c69074", cordoned: "#c69074", broken: "#e5484d", paused: "#8b949e", down: "#8b949e44", client: "#7fb8d8" };
const CAUSE_COLOUR = "#f2b13d";
const STROKES = { Step: "var(--dim)", Broke: "var(--bad)", Stuck: "var(--bad)", Healed: "var(--good)" };
const LANE = 22;
const TOP = 40;
/** A change on more nodes than this gets no mark in their lanes, unless it is a cause. */
const MARKED_NODES = 20;

/** @type {(role: string) => string} */
const colourOf = (role) => COLOURS[role] ?? "#3fa37a";

/** Maps times to 0..1, and gives a long idle stretch little more room than a short one. @type {(run: any) => any} */
const scaleOf = (run) => {
  const changes = [...run.story, ...run.lanes.flatMap((lane) => lane.roles)].map(([at]) => at);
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
  const x = (time) => 8 + scale.place(time) * (width - 16);
  const height = TOP + lanes.length * LANE;
  const rowOf = new Map(lanes.map((lane, row) => [lane.handle, TOP + row * LANE]));
  const bars = lanes.flatMap((lane) => lane.roles.map(([at, role], index) => role !== "absent" && svg("rect",
    { x: x(at), y: rowOf.get(lane.handle) + 3, width: Math.max(1, x(lane.roles[index + 1]?.[0] ?? run.end) - x(at)), height: LANE - 6, fill: colourOf(role) },
    svg("title", {}, `${lane.handle}: ${role} from ${clock(at)}`))));
  const idle = scale.times.map((time, index) => {
    const before = scale.times[index - 1];
    const middle = Math.min(Math.max((x(before) + x(time)) / 2, 36), width - 36);
    return time - before >= 600 && [
      svg("rect", { x: x(before) + 2, y: TOP, width: Math.max(0, x(time) - x(before) - 4), height: height - TOP, fill: "var(--paper)", opacity: 0.55 }),
      svg("text", { x: middle, y: TOP - 4, "text-anchor": "middle", class: "dim" }, `${clock(Math.round((time - before) / 60) * 60)} pass`)];
  });
  let free = -1;
  const ticks = scale.times.map((time) => x(time) > free && x(time) < width - 70 && (free = x(time) + 110) && svg("text", { x: x(time), y: 12, class: "dim" }, clock(+time.toFixed(1))));
  const marks = run.story.map(([at, nodes, sort, text, isCause]) => {
    const title = (node) => svg("title", {}, `${clock(at)} ${node} ${text}`);
    const stroke = STROKES[sort];
    if (stroke) return svg("g", {}, title(""), svg("line", { x1: x(at), x2: x(at), y1: 20, y2: height, stroke, "stroke-width": sort === "Step" ? 0.7 : 2 }),
      svg("circle", { cx: x(at), cy: 21, r: 4, fill: isCause && sort === "Step" ? CAUSE_COLOUR : stroke }));
    const shown = nodes.filter((node) => rowOf.has(node));
    return (isCause || shown.length <= MARKED_NODES) && shown.map((node) =>
      svg("circle", { cx: x(at), cy: rowOf.get(node) + LANE / 2, r: isCause ? 5.5 : 1.8, fill: isCause ? CAUSE_COLOUR : "var(--ink)", stroke: isCause ? "#000" : "none" }, title(node)));
  });
  return svg("svg", { id: "lanes", width, height, role: "img", "aria-label": "Each node's role over time" }, bars, idle, ticks, marks);
};

/** `choose` gets the instant that was clicked. @type {(run: any, choose: (time: number) => void) => any} */
const chartOf = (run, choose) => {
  const scale = scaleOf(run);
  const box = html("div", { class: "chart" });
  const cursor = svg("line", { y1: 14, y2: "100%", stroke: "var(--link)", "stroke-width": 2, "stroke-dasharray": "4 3" });
  let width = 0;
  const click = (event) => {
    const time = scale.time((event.clientX - event.currentTarget.getBoundingClientRect().left - 8) / (width - 16));
    choose(+time.toFixed(3));
  };
  const draw = (lanes, zoom) => {
    const labelWidth = 16 + 7 * lanes.reduce((longest, lane) => Math.max(longest, lane.handle.length), 2);
    const labels = lanes.map((lane, row) => svg("text", { x: 8, y: TOP + row * LANE + 15 }, lane.handle));
    width = Math.max(120, box.offsetWidth - labelWidth - 20) * zoom;
    box.replaceChildren(svg("svg", { class: "labels", width: labelWidth, height: TOP + lanes.length * LANE }, labels), fill(drawLanes(run, scale, lanes, width), { click }, [cursor]));
  };
  const point = (time) => {
    const x = 8 + scale.place(time) * (width - 16);
    fill(cursor, { x1: x, x2: x }, []);
    if (x < box.scrollLeft || x > box.scrollLeft + box.clientWidth - 120) box.scrollLeft = x - box.clientWidth / 2;
  };
  const roles = [...new Set(run.lanes.flatMap((lane) => lane.roles.map(([, role]) => role)))].filter((role) => role !== "absent");
  const key = (colour, text) => html("span", { class: "dim" }, html("span", { class: "swatch", style: `background: ${colour}` }), text);
  const legend = html("div", { class: "tools" }, roles.map((role) => key(colourOf(role), role)), run.story.some((row) => row[4]) && key(CAUSE_COLOUR, "cause of the failure"));
  return { box, legend, draw, point };
};
