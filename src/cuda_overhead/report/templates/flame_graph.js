const FIGURES = ["time", "blocked", "launches", "waits", "copies"];
const ROW_HEIGHT = 20;

function formatFigure(figure, value) {
  if (figure !== "time" && figure !== "blocked") {
    return value.toLocaleString("en", { maximumFractionDigits: 2 });
  }
  const units = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]];
  const [unit, scale] = units.find(([, size]) => value >= 0.9995 * size) ?? ["ns", 1];
  const number = value / scale;
  const decimals = number >= 99.95 || unit === "ns" ? 0 : number >= 9.995 ? 1 : 2;
  return `${number.toFixed(decimals)} ${unit}`;
}

// Returns the root. A stack's `own` figures leave out its children's, and its `total` has them in.
function readStacks({ frames, nodes }) {
  function stack([kind, name, place], values) {
    const own = Object.fromEntries(FIGURES.map((figure, i) => [figure, values[i] ?? 0]));
    return { kind, name, place, own, total: { ...own }, children: [] };
  }
  const root = stack(["thread", "all", ""], []);
  const stacks = nodes.map(([, frame, ...values]) => stack(frames[frame], values));
  for (let i = nodes.length - 1; i >= 0; i--) {
    const parent = stacks[nodes[i][0]] ?? root;
    parent.children.push(stacks[i]);
    for (const figure of FIGURES) parent.total[figure] += stacks[i].total[figure];
  }
  return root;
}

// Returns the tree that the library draws, with the frames as wide as this figure.
function weigh(root, figure) {
  const box = (stack) => ({ name: stack.name, value: stack.total[figure], stack });
  const top = box(root);
  const pending = [top];
  for (const parent of pending) {
    const { own, children } = parent.stack;
    parent.children = children.map(box).filter((child) => child.value > 0);
    for (const child of parent.children) pending.push(child);
    // While another thread works, the time is that thread's, and so a stack can be blocked for longer.
    const blocked = figure === "launches" ? 0 : Math.min(own.blocked, own[figure]);
    if (blocked > 0) {
      const total = { blocked: own.blocked };
      const stack = { kind: "blocked", name: "blocked", place: parent.stack.place, total };
      parent.children.push({ name: stack.name, value: blocked, stack });
    }
  }
  return top;
}

function describe({ name, place, total }) {
  const figures = Object.entries(total)
    .filter(([figure, value]) => value > 0 || figure !== "blocked")
    .map(([figure, value]) => `${figure} ${formatFigure(figure, value)}`);
  return [name, place, figures.join(", ")].filter(Boolean).join("\n");
}

function matches({ name, place }, term) {
  return term !== "" && `${name}\n${place}`.toLowerCase().includes(term);
}

// A match below another match is counted once.
function sumOfMatches(top, term) {
  let sum = 0;
  const pending = [top];
  for (const box of pending) {
    if (box !== top && matches(box.stack, term)) sum += box.value;
    else for (const child of box.children ?? []) pending.push(child);
  }
  return sum;
}

for (const block of document.querySelectorAll(".flame")) {
  const root = readStacks(JSON.parse(block.querySelector("script").textContent));
  const graph = block.querySelector(".graph");
  const field = block.querySelector("input[type=search]");
  const pointed = block.querySelector(".pointed");
  let chart, figure, top;

  function search() {
    const term = field.value.trim().toLowerCase();
    const whole = formatFigure(figure, top.value);
    let text = `In all: ${figure} ${whole}.`;
    if (top.value === 0) {
      text = `This profile has no ${figure}.`;
    } else if (term) {
      const sum = sumOfMatches(top, term);
      const share = ((100 * sum) / top.value).toFixed(1);
      text = `Found: ${figure} ${formatFigure(figure, sum)} of ${whole} (${share}%).`;
    }
    block.querySelector("output").textContent = text;
    chart?.search(term);
  }

  function draw() {
    figure = block.querySelector(".switch :checked").value;
    top = weigh(root, figure);
    chart = null;
    graph.replaceChildren();
    pointed.textContent = "";
    graph.hidden = top.value === 0;
    if (!graph.hidden) {
      chart = flamegraph()
        .width(graph.clientWidth)
        .cellHeight(ROW_HEIGHT)
        .inverted(true)
        .minFrameSize(0.5)
        .resetHeightOnZoom(true)
        .transitionDuration(0)
        .sort((a, b) => b.data.value - a.data.value)
        .setLabelHandler((node) => describe(node.data.stack))
        .setColorMapper((node) => `var(--flame-${node.highlight ? "match" : node.data.stack.kind})`)
        .setSearchMatch((node, term) => node.depth > 0 && matches(node.data.stack, term))
        .onHover((node) => (pointed.textContent = describe(node.data.stack)));
      d3.select(graph).datum(top).call(chart);
    }
    search();
  }

  function fit() {
    if (chart && chart.width() !== graph.clientWidth) {
      chart.width(graph.clientWidth);
      search(); // which draws again, and keeps the zoom
    }
  }

  field.addEventListener("input", search);
  block.querySelector(".switch").addEventListener("change", draw);
  block.querySelector("button").addEventListener("click", () => chart?.resetZoom());
  draw();
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(graph);
}
