/* Part of pytest-humanbench's site: two models side by side. It uses the functions of tables.js. */
"use strict";

const { leagues, pages } = JSON.parse(document.getElementById("figures").textContent);
const everyone = leagues.flatMap((league) => league.models.map((model, place) => ({ ...model, league, place })));
const result = element("div");
const verdict = element("p", { className: "notice accent", role: "status" });

function link(text, href) {
  return href ? element("a", { href }, text) : text;
}

function figure(value, digits, signed = false) {
  if (value === null || value === undefined) return "–";
  const rounded = Number(value.toFixed(digits)) || 0;
  return (signed && rounded > 0 ? "+" : "") + rounded.toFixed(digits);
}

/** The rows of one kind of figure: its name, both values, and the second's less the first's. */
function differences(first, second, kind, digits) {
  const others = new Map(second[kind]);
  return first[kind].map(([name, own]) => {
    const other = others.get(name) ?? null;
    const change = own === null || other === null ? null : other - own;
    return { name, change, cells: [figure(own, digits), figure(other, digits), figure(change, digits, true)] };
  });
}

function table(headers, rows) {
  const head = element("tr", {}, ...headers.map((each) => element("th", { scope: "col" }, each)));
  const body = rows.map(([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, name), ...cells.map((each) => element("td", {}, each))),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
}

function section(title, made, note, name) {
  const box = element("div", { className: "scroll" }, made);
  result.append(element("h2", {}, title), box, element("p", {}, note));
  if (name) enliven(made, name);
}

function show(first, second) {
  const { league } = first;
  const pair = [first.place, second.place].sort((a, b) => a - b).join(" ");
  const digits = league.byLikeness ? 0 : 3;
  const better = league.byLikeness ? "Higher is more like people." : "Lower is closer to people.";
  const headers = () => [link(first.name, first.link), link(second.name, second.link), "Second less first"];
  const plain = (rows) => rows.map((row) => [row.name, ...row.cells]);
  verdict.textContent = league.verdicts[pair] ?? "Choose two different models.";
  result.replaceChildren();

  const facts = first.facts.map(([name, own], place) => [name, own, second.facts[place][1], ""]);
  const overall = [...plain(differences(first, second, "overall", digits)), ...facts];
  section("Overall", table(["Figure", ...headers()], overall), better);

  const domains = plain(differences(first, second, "domains", digits));
  const rough = `${better} A domain's difference has no interval, and a few studies give rough figures.`;
  section("Domains", table(["Domain", ...headers()], domains), rough, "domains");

  const domainOf = new Map(league.studies);
  const studies = differences(first, second, "studies", 3)
    .sort((a, b) => Math.abs(b.change ?? 0) - Math.abs(a.change ?? 0))
    .map(({ name, cells }) => [link(name, Object.hasOwn(pages, name) && pages[name]), ...cells, domainOf.get(name)]);
  const meaning = "The distance from people as a share of the range, the largest differences first. Lower is closer.";
  section("Studies", table(["Study", ...headers(), "Domain"], studies), meaning, "studies");
  markScrolling();
}

function chooser(label, models, chosen) {
  const select = element("select");
  for (const league of leagues) {
    const options = models.filter((each) => each.league === league).map((each) => new Option(each.name, everyone.indexOf(each)));
    if (options.length) select.append(...(leagues[1] ? [element("optgroup", { label: league.title }, ...options)] : options));
  }
  select.value = everyone.indexOf(chosen);
  return element("label", {}, `${label} `, select);
}

/** A classical player can stand in several groups, so the group is the first that holds both names. */
function named(firstName, secondName) {
  const firsts = everyone.filter((each) => each.name === firstName);
  const partner = (first) => everyone.find((each) => each.league === first.league && each.name === secondName);
  const first = firsts.find(partner) ?? firsts[0] ?? everyone[0];
  return [first, partner(first) ?? everyone.find((each) => each.league === first.league && each !== first)];
}

function choose(first, second) {
  const rivals = everyone.filter((each) => each.league === first.league);
  const labels = [chooser("First", everyone, first), chooser("Second", rivals, second)];
  const controls = element("div", { className: "controls" }, ...labels);
  controls.onchange = (event) => {
    const place = labels.findIndex((label) => label.control === event.target);
    const pair = named(...labels.map((label) => everyone[label.control.value].name));
    remember("first", pair[0].name);
    remember("second", pair[1].name);
    choose(...pair)[place].control.focus();
  };
  document.getElementById("comparison").replaceChildren(controls, verdict, result);
  show(first, second);
  return labels;
}

const linked = named(recall("first"), recall("second"));
choose(...linked);
if (["first", "second"].some((key, place) => recall(key) && recall(key) !== linked[place].name)) {
  const missing = "A model that the link names is gone, or cannot be compared with the other. These two are shown instead.";
  verdict.before(element("p", { className: "notice unsure" }, missing));
}
