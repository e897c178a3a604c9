// What each node knew at an instant.

/** Any JSON value, with lists of maps as tables. @type {(value: any) => Child} */
const valueView = (value) => {
  if (value === null || typeof value !== "object") return String(value ?? "-");
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const field = ([key, item]) => html("tr", {}, html("th", {}, key), html("td", {}, valueView(item)));
  if (!Array.isArray(value)) return html("table", { class: "fields" }, Object.entries(value).map(field));
  if (typeof value[0] !== "object") return value.join(", ") || "-";
  return html("table", {}, row("th", Object.keys(value[0])), value.map((item) => row("td", Object.values(item).map(valueView))));
};

/** @type {(run: any, indexes: number[]) => Record<string, unknown>} */
const stateOf = (run, indexes) => Object.fromEntries(indexes.map((index) => {
  const [key, value, stretches] = run.fields[index];
  return [key, stretches ? stretches.flatMap(([start, end]) => run.rows.slice(start, end)) : value];
}));

/** The handle of a lane, and every name and address that it has had, in lower case. @type {(run: any, lane: any) => Set<string>} */
const wordsFor = (run, lane) => {
  const fields = lane.states.flatMap(([, indexes]) => indexes).map((index) => run.fields[index]);
  const own = fields.filter(([key]) => key === "name" || key === "ip").map(([, value]) => value);
  return new Set([lane.handle, ...own].map((word) => word.toLowerCase()));
};

/** Says so if the page has no exact state for an instant. @type {(run: any, now: number) => string | false} */
const staleness = (run, now) => {
  const gap = run.gaps[lastAt(run.gaps, now)];
  return Boolean(gap) && (gap[1] === null || now < gap[1]) &&
    `This run is large, so the changes since ${clock(gap[0])} are left out of these states. For the exact ones: ${run.replay} --state-at ${clock(now)}`;
};

/** `opened` has the handles whose states are unfolded. @type {(run: any, lane: any, now: number, opened: Set<string>, onToggle: () => void) => Child} */
const stateView = (run, lane, now, opened, onToggle) => {
  const role = lane.roles[lastAt(lane.roles, now)]?.[1] ?? "absent";
  const state = lane.states[lastAt(lane.states, now)];
  const body = html("div", { class: "state" });
  const show = () => body.replaceChildren(state ? valueView(stateOf(run, state[1])) : "The page has no state of this node yet.");
  const toggle = ({ target }) => {
    if (target.open) opened.add(lane.handle);
    else opened.delete(lane.handle);
    if (target.open) show();
    onToggle();
  };
  if (opened.has(lane.handle)) show();
  return role !== "absent" && html("details", { open: opened.has(lane.handle), toggle }, html("summary", {}, `${lane.handle}: ${role}`), body);
};
