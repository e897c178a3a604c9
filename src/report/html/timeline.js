// One run: its chart, and the story, log and states at a chosen instant. The page's address holds all that was chosen.

/** A line of the story or the log. @typedef {[at: number, nodes: string[], sort: string, text: string, isCause?: boolean]} Row */

/** What stands before a row's text. @type {(nodes: string[], sort: string) => string} */
const prefixOf = (nodes, sort) => {
  if (sort === "Broke" || !nodes.length) return "";
  const who = nodes.length === 1 ? nodes[0] : `each of ${nodes.length <= 5 ? nodes.join(", ") : `${nodes.length} nodes`}`;
  return sort.startsWith("[") ? `${who} ${sort} ` : `${who} `;
};

/** Whether a row shows the text, or would on one of its nodes alone. @type {(row: Row, wanted: string) => boolean} */
const shows = ([at, nodes, sort, text], wanted) => {
  const has = (who) => `${clock(at)} ${prefixOf(who, sort)}${text}`.replace(/\s+/g, " ").toLowerCase().includes(wanted);
  return has(nodes) || (nodes.length > 1 && nodes.some((node) => has([node])));
};

/** A scrolling list of rows. @type {(name: string, pick: (row: Row) => void) => any} */
const rowList = (name, pick) => {
  const box = html("div", { class: "rows", id: name, tabindex: 0, "aria-label": name });
  const list = { box, rows: [] };
  const rowView = (row) => {
    const [at, nodes, sort, text, isCause] = row;
    return html("div", { class: isCause ? "row cause" : "row", click: () => pick(row) },
      html("span", {}, clock(at)), " ", html("span", { class: sort }, prefixOf(nodes, sort), text));
  };
  list.show = (rows, whenEmpty) => {
    list.rows = rows;
    box.replaceChildren();
    fill(box, {}, rows.length ? rows.map(rowView) : [html("p", { class: "dim" }, whenEmpty)]);
  };
  list.mark = (now, picked) => {
    box.querySelector(".now")?.classList.remove("now");
    const index = list.rows.includes(picked) ? list.rows.indexOf(picked) : lastAt(list.rows, now);
    box.children[index]?.classList.add("now");
    box.scrollTop = (box.children[index]?.offsetTop ?? 0) - box.clientHeight / 2;
  };
  return list;
};

/** @type {(main: HTMLElement, run: any, address: URLSearchParams) => void} */
const showTimeline = (main, run, address) => {
  const number = (key, usual) => (address.get(key) && Number.isFinite(+address.get(key)) ? +address.get(key) : usual);
  let now = number("at", run.focus.at);
  let zoom = Math.min(64, Math.max(1, number("zoom", 1)));
  let picked = null;
  let lanes = run.lanes;
  let steppable = [];
  const opened = new Set(address.get("open")?.split(",") ?? [run.focus.node]);
  const words = new Map(run.lanes.map((lane) => [lane, wordsFor(run, lane)]));

  const pick = (row) => choose(row[0], row);
  const chart = chartOf(run, (time) => choose(time));
  const story = rowList("story", pick);
  const log = rowList("log", pick);
  const states = html("div", { id: "states" });
  const instant = html("h2", { id: "instant" });
  const found = html("span", { id: "found", role: "status" });
  const nodes = html("input", { id: "nodes", placeholder: "handle, name or address", value: address.get("nodes") ?? "", input: () => filter() });
  const onEnter = (event) => event.key === "Enter" && step(event.shiftKey ? -1 : 1, true);
  const search = html("input", { id: "search", type: "search", value: address.get("q") ?? "", input: () => filter(), keydown: onEnter });
  const onlyCauses = html("input", { id: "causes", type: "checkbox", checked: address.has("causes"), change: () => filter() });

  const remember = () => {
    const chosen = { t: address.get("t"), at: `${now}`, open: [...opened].filter(Boolean).join(","), nodes: nodes.value, q: search.value, causes: onlyCauses.checked && "1", zoom: zoom > 1 && `${zoom}` };
    history.replaceState(null, "", `#${new URLSearchParams(Object.entries(chosen).filter(([key, value]) => value || key === "open"))}`);
  };
  const choose = (time, row = null) => {
    now = time;
    picked = row;
    chart.point(now);
    story.mark(now, picked);
    log.mark(now, picked);
    instant.textContent = `State at ${clock(now)}`;
    const stale = staleness(run, now);
    states.replaceChildren();
    fill(states, {}, [stale && html("p", { class: "open" }, stale), lanes.map((lane) => stateView(run, lane, now, opened, remember))]);
    remember();
  };
  /** Goes to the next line of the story, or in a search to the next match in the story or the log. */
  const step = (direction, wraps = false) => {
    const near = direction > 0 ? steppable.findIndex(([at]) => at > now) : steppable.findLastIndex(([at]) => at < now);
    const next = steppable[steppable.includes(picked) ? steppable.indexOf(picked) + direction : near];
    const row = next ?? (wraps && steppable.at(direction > 0 ? 0 : -1));
    if (row) pick(row);
  };
  const filter = () => {
    const named = nodes.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const unknown = named.filter((word) => !run.lanes.some((lane) => words.get(lane).has(word)));
    lanes = run.lanes.filter((lane) => !named.length || named.some((word) => words.get(lane).has(word)));
    const handles = new Set(lanes.map((lane) => lane.handle));
    const wanted = search.value.trim().replace(/\s+/g, " ").toLowerCase();
    const narrowed = ([at, all, ...rest]) => {
      const own = named.length ? all.filter((node) => handles.has(node)) : all;
      return own.length || !all.length || rest[0] === "Broke" ? [[at, own, ...rest]] : [];
    };
    const matching = (rows) => rows.flatMap(narrowed).filter((row) => !wanted || shows(row, wanted));
    story.show(matching(run.story).filter((row) => row[4] || !onlyCauses.checked), "No line of the story matches.");
    log.show(matching(run.log), "No line of the log matches.");
    steppable = wanted ? [...story.rows, ...log.rows].sort(([a], [b]) => a - b) : story.rows;
    const matches = `${counted(story.rows.length, "match", "matches")} in the story, ${log.rows.length} in the log. Enter goes to the next.`;
    const outcome = wanted && (steppable.length ? matches : `No match for “${search.value.trim()}”.`);
    found.textContent = [unknown.length && `No node has the handle, name or address ${unknown.join(", ")}.`, outcome].filter(Boolean).join(" ");
    draw();
  };
  const draw = () => {
    chart.draw(lanes, zoom);
    choose(now, picked);
  };
  const scaleBy = (factor) => {
    zoom = Math.min(64, Math.max(1, zoom * factor));
    draw();
  };
  const keys = { ArrowLeft: () => step(-1), ArrowRight: () => step(1), "+": () => scaleBy(2), "-": () => scaleBy(0.5), "/": () => search.focus() };
  document.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.target.matches?.("input:not([type=checkbox])")) return;
    event.preventDefault();
    keys[event.key]();
  };
  window.onresize = draw;

  const leftOut = (count, what, advice) => count > 0 && html("p", { class: "open" }, `${count} ${what} farthest from the failure are left out. ${advice}`);
  const section = (title, list, note) => html("section", {}, html("h2", {}, title), list.box, note);
  document.title = run.title;
  fill(main, {}, [
    address.has("t") && html("a", { href: "#" }, "All scenarios"),
    html("h1", {}, run.title, ": ", html("span", { class: run.outcome === "pass" ? "good" : "bad" }, run.outcome)),
    provenanceView(run.heading),
    run.conclusion.map((line, index) => html("p", { class: !index && run.outcome !== "pass" ? "bad Step" : "" }, line)),
    html("p", {}, html("code", { class: "dim" }, run.replay)),
    html("div", { class: "tools" },
      html("button", { id: "earlier", click: keys.ArrowLeft }, "← Earlier"), html("button", { id: "later", click: keys.ArrowRight }, "Later →"),
      html("button", { click: keys["+"] }, "+ Zoom in"), html("button", { click: keys["-"] }, "− Zoom out"),
      html("label", {}, "Nodes ", nodes), html("label", {}, "Search (/) ", search), html("label", {}, onlyCauses, " Only the causes"), found),
    chart.box, chart.legend,
    html("div", { class: "columns" },
      section("Story", story, leftOut(run.story_left_out, "changes", "All steps, causes and violations are here.")),
      section("Log", log, leftOut(run.log_left_out, "lines", "Add --log all to the command above for every line."))),
    instant, states,
  ]);
  filter();
};
